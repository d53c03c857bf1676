"""Anchors, box decoding, region pooling and non-maximum suppression."""

import numpy as np

from .case import NEW, OLD, case, f32, given, positive, sequences


def boxes(*shape, size=1.0):
    """Boxes that crowd each other."""
    rng = np.random.default_rng(shape)
    corner = rng.uniform(0, 0.5, (*shape, 2))
    extent = rng.uniform(0.2, 0.5, (*shape, 2))
    return given((np.concatenate([corner, corner + extent], -1) * size).round(3))


def scores(*shape):
    return f32(*shape, low=0, high=1)


def counts(*values):
    return given(list(values), "int32")


SIZES = given([[60, 80], [50, 40]], "int32")
case("V.yolo_box(x, s, [10, 13, 16, 30], 3, 0.4, 8)", x=f32(2, 16, 3, 4), s=SIZES)
case("V.yolo_box(x, s, [10, 13], 2, 0.1, 16, False, scale_x_y=1.2)", x=f32(2, 7, 3, 3), s=SIZES)
case(
    "V.yolo_box(x, s, [10, 13, 16, 30], 2, 0.3, 8, iou_aware=True, iou_aware_factor=0.4)",
    x=f32(2, 16, 3, 3),
    s=SIZES,
)
MAPS = {"x": f32(1, 2, 3, 4), "y": f32(1, 3, 30, 48)}
case("V.prior_box(x, y, [4.0, 8.0], [9.0, 12.0], [2.0, 1.0, 3.0], flip=True, clip=True)", **MAPS)
case(
    "V.prior_box(x, y, [4.0], [9.0], [2.0], steps=[8.0, 6.0], offset=0.3,"
    " min_max_aspect_ratios_order=True)",
    **MAPS,
)
case(
    "legacy('anchor_generator', {'Input': x}, 'Anchors Variances', anchor_sizes=[32.0, 64.0],"
    " aspect_ratios=[0.5, 1.0, 2.0], variances=[0.1, 0.1, 0.2, 0.2], stride=[16.0, 8.0])",
    x=f32(1, 2, 3, 4),
    only=OLD,
)
for normalized in (True, False):
    PRIORS = {"p": boxes(5, size=9), "v": positive(5, 4)}
    case(f"V.box_coder(p, v, t, 'encode_center_size', {normalized})", **PRIORS, t=boxes(3, size=9))
    case(f"V.box_coder(p, v, t, 'decode_center_size', {normalized})", **PRIORS, t=f32(3, 5, 4))
case(
    "V.box_coder(p, [0.1, 0.1, 0.2, 0.2], t, 'decode_center_size', axis=1)",
    p=boxes(3),
    t=f32(3, 5, 4),
)

REGIONS = {"x": f32(2, 8, 9, 10), "b": boxes(5, size=22), "n": counts(2, 3)}
case("V.roi_align(x, b, n, (2, 3), 0.5), V.roi_align(x, b, n, 2, 0.5, 2, False)", **REGIONS)
case("V.roi_pool(x, b, n, (2, 3), 0.5)", **REGIONS)
case("V.psroi_pool(x, b, n, 2, 0.5)", **REGIONS, only=NEW)
case("V.nms(b, 0.3), V.nms(b, 0.4, s)", b=boxes(12), s=scores(12))

DETECTIONS = {"b": boxes(2, 20), "s": scores(2, 3, 20)}
PIXELS = {"b": boxes(2, 20, size=12), "s": scores(2, 3, 20)}
for inputs, threshold, top, keep, overlap, normalized, eta, background in (
    (DETECTIONS, 0.3, 10, 8, 0.4, True, 1.0, -1),
    (DETECTIONS, 0.1, -1, -1, 0.7, True, 0.8, 0),
    (DETECTIONS, 2.0, 10, 8, 0.4, True, 1.0, -1),
    # The first class alone fills the list, and later ones displace its boxes.
    ({"b": boxes(2, 60), "s": scores(2, 8, 60)}, 0.05, 40, 5, 0.5, True, 1.0, -1),
    (PIXELS, 0.3, 15, 100, 0.4, False, 1.0, 1),
):
    case(
        f"C.multiclass_nms3(b, s, None, {threshold}, {top}, {keep}, {overlap}, {normalized},"
        f" {eta}, {background})",
        **inputs,
        only=NEW,
    )
    options = (
        f"score_threshold={threshold}, nms_top_k={top}, keep_top_k={keep}, nms_eta={eta},"
        f" nms_threshold={overlap}, normalized={normalized}, background_label={background}"
    )
    slots = "{'BBoxes': b, 'Scores': s}, 'Out Index:int32 NmsRoisNum:int32'"
    case(f"legacy('multiclass_nms3', {slots}, {options})", **inputs, only=OLD)
    for gaussian in (True, False):
        case(
            f"V.matrix_nms(b, s, {threshold}, 0.2, {top}, {keep}, {gaussian}, 2.0, {background},"
            f" {normalized}, True)",
            **inputs,
        )
case(
    "C.multiclass_nms3(b, s, n, 0.2, 10, 6, 0.4, True, 1.0, -1)",
    b=boxes(12, 3),
    s=scores(12, 3),
    n=counts(5, 7),
    only=NEW,
)
for offset in (True, False):
    case(
        f"V.generate_proposals(s, d, i, a, v, 20, 8, 0.6, 6.0, 1.0, {offset}, True)",
        s=scores(2, 3, 3, 4),
        d=f32(2, 12, 3, 4, low=-0.5, high=0.5),
        i=given([[40, 36], [30, 44]]),
        a=boxes(3, 4, 3, size=40),
        v=positive(3, 4, 3, 4),
    )
    case(
        f"V.distribute_fpn_proposals(b, 2, 5, 4, 40, {offset}, n)",
        b=boxes(9, size=100),
        n=counts(4, 5),
    )
case(
    "legacy('density_prior_box', {'Input': x, 'Image': y}, 'Boxes Variances', densities=[2, 1],"
    " fixed_sizes=[8.0, 20.0], fixed_ratios=[1.0, 2.0], variances=[0.1, 0.1, 0.2, 0.2])",
    **MAPS,
    only=OLD,
)
case(
    "legacy('iou_similarity', {'X': x, 'Y': y}, box_normalized=False)",
    x=boxes(3, size=9),
    y=boxes(4, size=9),
    only=OLD,
)
BY_LOD = {"b": sequences(boxes(5, size=22), 2, 3), "only": OLD}
case(
    "legacy('box_clip', {'Input': b, 'ImInfo': i}, 'Output')",
    i=given([[20, 30, 2], [14, 12, 1]]),
    **BY_LOD,
)
case(
    "legacy('roi_align', {'X': x, 'ROIs': b}, pooled_height=2, pooled_width=2, spatial_scale=0.5)",
    x=f32(2, 3, 9, 10),
    **BY_LOD,
)

# Pooling by sequence shows the LoD of the detections.
for kind, outputs in (("multiclass_nms", "Out"), ("multiclass_nms2", "Out _Index:int32")):
    case(
        f"S.sequence_pool(legacy('{kind}', {{'BBoxes': b, 'Scores': s}}, '{outputs}',"
        " score_threshold=0.8, nms_top_k=10, keep_top_k=20), 'average')",
        **DETECTIONS,
        only=OLD,
    )
