//! The basis of the network simplex method: a spanning tree of the sources, the targets and a root.
//!
//! Mass flows from a source to its parent, and to a target from its parent. The tree stays strongly
//! feasible (Cunningham 1976), so degenerate pivots cannot cycle.
//!
//! Where sources far outnumber targets, nearly all are leaves. Those rest outside the ring and the
//! sizes, with a potential relative to their parent's, so that moving a target does not visit them.

use std::iter::once;
use std::mem::{replace, swap};

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    /// The nodes in its subtree that are in the ring.
    size: u32,
    /// On the arc to its parent.
    flow: u64,
}

pub struct Tree {
    sources: usize,
    nodes: Vec<Node>,
    /// The reduced cost of an arc is its cost, less its source's potential, plus its target's.
    pub potentials: Vec<i64>,
    /// The node to which each source's potential is relative: the root, unless it is a leaf.
    anchors: Vec<u32>,
    /// The nodes in preorder, as a ring.
    next: Vec<u32>,
    previous: Vec<u32>,
    /// The subtree that is being moved, in preorder, and each node's place there.
    moved: Vec<u32>,
    place: Vec<u32>,
}

impl Tree {
    /// All mass passes through the root, on artificial arcs whose costs the `potentials` imply.
    pub fn star(sources: usize, mut potentials: Vec<i64>) -> Self {
        let root = potentials.len();
        let leaf = |node| {
            let flow = if node < sources { root - sources } else { sources } as u64;
            Node { parent: root as u32, size: 1, flow }
        };
        let last = root as u32;
        potentials.push(0);
        Self {
            sources,
            nodes: (0..root)
                .map(leaf)
                .chain([Node { parent: last, size: last + 1, flow: 0 }])
                .collect(),
            potentials,
            anchors: vec![last; sources],
            next: (1..=last).chain(once(0)).collect(),
            previous: once(last).chain(0..last).collect(),
            moved: vec![0; root],
            place: vec![0; root],
        }
    }

    /// The source, target and mass of each arc that carries any.
    pub fn moves(&self) -> impl Iterator<Item = [u64; 3]> {
        let used = self.nodes.iter().enumerate().filter(|(_, node)| node.flow > 0);
        used.map(|(child, &Node { parent, flow, .. })| {
            let (child, parent) = (child as u64, u64::from(parent));
            [child.min(parent), child.max(parent) - self.sources as u64, flow]
        })
    }

    pub fn parent(&self, node: usize) -> u32 {
        self.nodes[node].parent
    }

    #[inline(always)]
    pub fn of_source(&self, source: usize) -> i64 {
        self.potentials[source] + self.potentials[self.anchors[source] as usize]
    }

    /// Sends as much mass as can go round the cycle that an arc of negative reduced cost closes.
    pub fn pivot(&mut self, source: usize, target: usize, reduced: i64) {
        self.wake(source);
        let (mut left, mut right) = (source, target);
        let (mut on_left, mut on_right) = ((u64::MAX, 0), (u64::MAX, 0));
        while left != right {
            let (a, b) = (self.nodes[left], self.nodes[right]);
            if a.size < b.size {
                if left < self.sources && a.flow < on_left.0 {
                    on_left = (a.flow, left);
                }
                left = a.parent as usize;
            } else {
                if right >= self.sources && b.flow <= on_right.0 {
                    on_right = (b.flow, right);
                }
                right = b.parent as usize;
            }
        }
        let apex = left;
        let ((mass, top), inner, outer, shift) = match on_left.0 < on_right.0 {
            true => (on_left, source, target, reduced),
            false => (on_right, target, source, -reduced),
        };
        if mass > 0 {
            for (end, sign) in [(source, 1), (target, -1)] {
                let sources = self.sources;
                self.climb(end, apex, |index, node| {
                    let change = if index < sources { -sign } else { sign } * mass as i64;
                    node.flow = node.flow.wrapping_add_signed(change);
                });
            }
        }
        let Node { parent, size, .. } = self.nodes[top];
        self.climb(parent as usize, apex, |_, node| node.size -= size);
        self.climb(outer, apex, |_, node| node.size += size);
        self.cut(top, shift);
        self.graft(top, inner, outer, mass);
        self.rest(top);
        self.rest(parent as usize);
    }

    /// Takes a node out of the ring, if it is a source and a leaf.
    fn rest(&mut self, leaf: usize) {
        let Node { parent, size, .. } = self.nodes[leaf];
        if leaf < self.sources && size == 1 {
            self.link(self.previous[leaf], self.next[leaf]);
            self.climb(leaf, self.moved.len(), |_, node| node.size -= 1);
            self.potentials[leaf] -= self.potentials[parent as usize];
            self.anchors[leaf] = parent;
        }
    }

    /// Undoes [`Tree::rest`].
    fn wake(&mut self, leaf: usize) {
        let (Node { parent, size, .. }, root) = (self.nodes[leaf], self.moved.len());
        if size == 0 {
            self.link(leaf as u32, self.next[parent as usize]);
            self.link(parent, leaf as u32);
            self.climb(leaf, root, |_, node| node.size += 1);
            (self.potentials[leaf], self.anchors[leaf]) = (self.of_source(leaf), root as u32);
        }
    }

    fn climb(&mut self, mut from: usize, apex: usize, change: impl Fn(usize, &mut Node)) {
        while from != apex {
            change(from, &mut self.nodes[from]);
            from = self.nodes[from].parent as usize;
        }
    }

    fn link(&mut self, first: u32, second: u32) {
        (self.next[first as usize], self.previous[second as usize]) = (second, first);
    }

    /// Takes the subtree of `top` out of the ring, and shifts its potentials.
    fn cut(&mut self, top: usize, shift: i64) {
        let mut node = top;
        for (place, slot) in self.moved[..self.nodes[top].size as usize].iter_mut().enumerate() {
            (*slot, self.place[node]) = (node as u32, place as u32);
            self.potentials[node] += shift;
            node = self.next[node] as usize;
        }
        self.link(self.previous[top], node as u32);
    }

    /// Hangs that subtree below `outer` by its node `inner`, which reverses the path up to `top`.
    fn graft(&mut self, top: usize, inner: usize, outer: usize, mut flow: u64) {
        let (total, after) = (self.nodes[top].size, self.next[outer]);
        let (mut node, mut above, mut tail) = (inner, outer as u32, outer as u32);
        let end = self.place[inner] + self.nodes[inner].size;
        let mut done = end..end;
        while above != top as u32 {
            let subtree = self.place[node]..self.place[node] + self.nodes[node].size;
            for run in [subtree.start..done.start, done.end..subtree.end] {
                if !run.is_empty() {
                    self.link(tail, self.moved[run.start as usize]);
                    tail = self.moved[run.end as usize - 1];
                }
            }
            let turned = &mut self.nodes[node];
            turned.size = total - done.len() as u32;
            swap(&mut turned.flow, &mut flow);
            let parent = replace(&mut turned.parent, above);
            (done, above, node) = (subtree, node as u32, parent as usize);
        }
        self.link(tail, after);
    }
}
