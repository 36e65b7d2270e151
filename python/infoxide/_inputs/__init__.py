"""The one door for data. Nothing past it checks again.

`read` turns any container into blocks of one dtype each. From those, `read_paired` gives the
columns that population estimators take, and `read_points` the coordinates that kernels take.
"""

from .columns import Column, Variable, exact_floats, joint_codes, normal_scores, rank_together
from .containers import (
    Block,
    Kind,
    Labels,
    as_array,
    as_frame,
    has_no_columns,
    is_tensor,
    labels,
    plain_table,
    read,
    read_numbers,
)
from .options import (
    NanPolicy,
    Options,
    Seed,
    check_choice,
    check_count,
    check_flag,
    check_range,
    check_real,
    read_options,
)
from .samples import (
    Unanswerable,
    check_aligned,
    check_rows,
    column_names,
    complete_rows,
    read_paired,
    read_points,
    read_unpaired,
    time_indexes,
)

__all__ = [
    "Block",
    "Column",
    "Kind",
    "Labels",
    "NanPolicy",
    "Options",
    "Seed",
    "Unanswerable",
    "Variable",
    "as_array",
    "as_frame",
    "check_aligned",
    "check_choice",
    "check_count",
    "check_flag",
    "check_range",
    "check_real",
    "check_rows",
    "column_names",
    "complete_rows",
    "exact_floats",
    "has_no_columns",
    "is_tensor",
    "joint_codes",
    "labels",
    "normal_scores",
    "plain_table",
    "rank_together",
    "read",
    "read_numbers",
    "read_options",
    "read_paired",
    "read_points",
    "read_unpaired",
    "time_indexes",
]
