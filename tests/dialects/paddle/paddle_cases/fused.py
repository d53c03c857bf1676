"""Operators that Paddle exports for a GPU, each beside its meaning in ordinary operators."""

from functools import partial

from .case import NEW, OLD, case, f32, gpu_case, weight

# A CPU build of Paddle 3 refuses to build most of these operators.
old_case = partial(gpu_case, only=OLD)

X = f32(2, 5, 6)
NORM = {"s": weight(6), "t": weight(6)}
SCALING = "training=False, mode='downscale_in_infer'"

PROJECTIONS = {"x": X, "o": weight(6, 6), "c": weight(6), **NORM}
old_case(
    "unchecked(fused.fused_multi_head_attention)(x, w, o, ln_scale=s, ln_bias=t, qkv_bias=b,"
    " linear_bias=c, attn_mask=m, ln_epsilon=1e-4, training=False)",
    "unfused.norm(x + unfused.self_attention(x @ w.reshape([18, 6]).T + b.flatten(), 2, m)[0] @ o"
    " + c, s, t, 1e-4)",
    **PROJECTIONS,
    w=weight(3, 2, 3, 6),
    b=weight(3, 2, 3),
    m=f32(2, 1, 5, 5),
)
old_case(
    "unchecked(fused.fused_multi_head_attention)(x, w, o, True, s, t, pre_ln_epsilon=1e-3,"
    " linear_bias=c, cache_kv=k, dropout_rate=0.2, attn_dropout_rate=0.4, add_residual=False,"
    f" num_heads=3, transpose_qkv_wb=True, {SCALING})",
    "[((0.6 * y @ o + c) * 0.8, cache)"
    " for y, cache in [unfused.self_attention(unfused.norm(x, s, t, 1e-3) @ w, 3, cache=k)]]",
    **PROJECTIONS,
    w=weight(6, 18),
    k=f32(2, 2, 3, 4, 2),
)

LAYERS = {"x": X, "v": weight(6, 9), "w": weight(9, 6), **NORM}
old_case(
    "unchecked(fused.fused_feedforward)(x, v, w, a, b, ln2_scale=s, ln2_bias=t, activation='gelu',"
    " ln2_epsilon=1e-4, training=False)",
    "unfused.norm(x + F.gelu(x @ v + a) @ w + b, s, t, 1e-4)",
    **LAYERS,
    a=weight(9),
    b=weight(6),
)
old_case(
    "unchecked(fused.fused_feedforward)(x, v, w, None, b, s, t, dropout1_rate=0.1,"
    f" dropout2_rate=0.3, ln1_epsilon=1e-3, pre_layer_norm=True, add_residual=False, {SCALING})",
    "(0.9 * F.relu(unfused.norm(x, s, t, 1e-3) @ v) @ w + b) * 0.7",
    **LAYERS,
    b=weight(6),
)
old_case(
    "unchecked(fused.fused_bias_dropout_residual_layer_norm)(x, r, b, s, t, 0.25, 1e-4,"
    f" {SCALING})",
    "unfused.norm((x + b) * 0.75 + r, s, t, 1e-4)",
    x=X,
    r=X,
    b=weight(6),
    **NORM,
)
old_case(
    "unchecked(fused.fused_matmul_bias)(x, w, b, False, True)",
    "x @ w.T + b",
    x=X,
    w=weight(4, 6),
    b=weight(4),
)
for name, meaning in (("relu", "F.relu(%s)"), ("gelu", "F.gelu(%s, True)")):
    old_case(
        f"unchecked(fused.fused_linear_activation)(x, w, b, True, activation='{name}')",
        meaning % "x.T @ w + b",
        x=f32(6, 3),
        w=weight(6, 4),
        b=weight(4),
    )
gpu_case(
    "fused.fused_linear_activation(x, w, b, False, True, 'gelu')",
    "F.gelu(x @ w.T + b, True)",
    x=X,
    w=weight(8, 6),
    b=weight(8),
    only=NEW,
)
old_case(f"unchecked(fused.fused_dropout_add)(x, y, 0.25, {SCALING})", "x * 0.75 + y", x=X, y=X)

SCORES = f32(2, 2, 32, 32)
case("P.incubate.softmax_mask_fuse(x, m)", x=SCORES, m=f32(2, 1, 32, 32))
gpu_case(
    "P.incubate.softmax_mask_fuse_upper_triangle(x)", "F.softmax(x + unfused.future(32))", x=SCORES
)

FLASH = "unchecked(legacy)('flash_attn', {'q': q, 'k': k, 'v': v%s}, 'out _softmax _softmax_lse"
FLASH += " _seed_offset:int64', dropout=0.1, is_test=True, causal=%s)"
Q, SHARED = f32(2, 5, 4, 8), f32(2, 7, 2, 8)
old_case(FLASH % ("", True), "unfused.flash(q, k, v, unfused.future(5))", q=Q, k=Q, v=Q)
old_case(
    FLASH % (", 'attn_mask': m", False),
    "unfused.flash(q, k, v, m, 2)",
    q=Q,
    k=SHARED,
    v=SHARED,
    m=f32(2, 1, 5, 7),
)
gpu_case("C.memcpy(x, 1) * 2", "x * 2", x=X, only=NEW)
