"""A scikit-learn forest in LightGBM's text form, which is stored without pickle and gives SHAP values."""

from typing import Any

import numpy as np

LESS_OR_EQUAL = 2
"""LightGBM's decision type for a numerical split with no missing values."""


def forest_text(forest: Any) -> str:
    names = [f"f{index}" for index in range(forest.n_features_in_)]
    header = [
        *("tree", "version=v4", "num_class=1", "num_tree_per_iteration=1", "label_index=0"),
        f"max_feature_idx={len(names) - 1}",
        "objective=regression",
        f"feature_names={' '.join(names)}",
        f"feature_infos={' '.join('none' for _ in names)}",
    ]
    trees = [_tree_text(index, tree.tree_, len(forest.estimators_)) for index, tree in enumerate(forest.estimators_)]
    return "\n\n".join(["\n".join(header), *trees, "end of trees\n"])


def _tree_text(index: int, tree: Any, tree_count: int) -> str:
    leaf = tree.children_left < 0
    # Splits and leaves are numbered apart, and a child that is a leaf has its number's complement.
    number = np.where(leaf, -np.cumsum(leaf), np.cumsum(~leaf) - 1)
    counts = tree.weighted_n_node_samples.round().astype(int)
    fields = {
        "num_leaves": [leaf.sum()],
        "num_cat": [0],
        "split_feature": tree.feature[~leaf],
        "threshold": tree.threshold[~leaf],
        "decision_type": np.full((~leaf).sum(), LESS_OR_EQUAL),
        "left_child": number[tree.children_left[~leaf]],
        "right_child": number[tree.children_right[~leaf]],
        "leaf_value": tree.value[leaf, 0, 0] / tree_count,
        "leaf_count": counts[leaf],
        "internal_count": counts[~leaf],
    }
    lines = (f"{key}={' '.join(map(str, np.asarray(values).tolist()))}" for key, values in fields.items())
    return "\n".join([f"Tree={index}", *lines])
