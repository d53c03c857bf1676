"""Recurrent and attention layers, sequences with LoD, decoding and quantisation."""

from .case import NEW, OLD, case, f32, given, i64, index, ints, positive, sequences, stored, weight

X = f32(3, 5, 4)
LENGTHS = ints([5, 2, 4])

for layer in ("LSTM", "GRU", "SimpleRNN"):
    case(f"evaluated(nn.{layer}(4, 6))(x)", x=X)
    case(f"evaluated(nn.{layer}(4, 6, 2, 'bidirect'))(x, None, n)", x=X, n=LENGTHS)
    case(f"nn.{layer}Cell(4, 6)(x)", x=f32(3, 4))
case("evaluated(nn.SimpleRNN(4, 6, time_major=True, activation='relu'))(x, h)", x=X, h=f32(1, 5, 6))
case("evaluated(nn.LSTM(4, 6, 2))(x, (h, c))", x=X, h=f32(2, 3, 6), c=f32(2, 3, 6))
case("evaluated(nn.MultiHeadAttention(4, 2))(x, attn_mask=m)", x=X, m=f32(3, 1, 5, 5))
case("evaluated(nn.TransformerDecoderLayer(4, 2, 8))(x, y)", x=X, y=f32(3, 2, 4))
for tags in (True, False):
    case(f"P.text.viterbi_decode(x, t, n, {tags})", x=X, t=weight(4, 4), n=LENGTHS)
case("P.text.viterbi_decode(x, t, n)", x=X, t=weight(4, 4), n=ints([1, 3, 2]))
CRF = "legacy('crf_decoding', {'Emission': x, 'Transition': t%s}, 'ViterbiPath:int64')"
case(CRF % ", 'Length': n", x=X, t=weight(6, 4), n=LENGTHS, only=OLD)
case(CRF % ", 'Length': n, 'Label': y", x=X, t=weight(6, 4), n=LENGTHS, y=index(4, 3, 5), only=OLD)
case(
    "legacy('ctc_align', {'Input': x, 'InputLength': n}, 'Output:int64 OutputLength:int64',"
    " blank=0, merge_repeated=True, padding_value=-1)",
    x=index(3, 3, 8),
    n=ints([[8], [3], [6]]),
    only=OLD,
)


def ragged(source, **inputs):
    case(source, **inputs, only=OLD, open_dims=False)


def rows(*shape):
    return sequences(f32(7, *shape), 2, 4, 1)


ragged(CRF % "", x=rows(4), t=weight(6, 4))
for kind in ("sum", "average", "sqrt", "max", "first", "last"):
    ragged(f"S.sequence_pool(x * 2, '{kind}', pad_value=3.0)", x=sequences(f32(7, 3), 2, 0, 5))
ragged("S.sequence_softmax(x)", x=rows(1))
ragged("S.sequence_reverse(x)", x=rows(3))
ragged("S.sequence_conv(x, 5, 3), S.sequence_conv(x, 2, 4, padding_start=-3)", x=rows(3))
ragged("S.sequence_pad(x, v), S.sequence_pad(x, v, 6)", x=rows(3), v=f32(1))
ragged("S.sequence_pool(S.sequence_unpad(x, n), 'sum'), S.sequence_unpad(x, n)", x=X, n=LENGTHS)
ragged("S.sequence_expand(x, y), S.sequence_expand_as(x, y)", x=f32(3, 2), y=rows(1))
ragged(
    "S.sequence_pool(S.sequence_concat([x, y]), 'last'), S.sequence_concat([x, y])",
    x=rows(2),
    y=sequences(f32(5, 2), 1, 1, 3),
)
ragged("S.sequence_pool(legacy('lod_reset', {'X': x}, target_lod=[0, 3, 7]), 'sum')", x=f32(7, 2))
ragged("S.sequence_pool(legacy('lod_reset', {'X': x, 'Y': y}), 'sum')", x=f32(7, 2), y=rows(1))
ragged(
    "S.sequence_pool(P.tanh(S.fc(F.embedding(i, w), 4)), 'max')",
    i=sequences(i64(7, 1, low=0, high=5), 3, 4),
    w=weight(5, 3),
)
ragged(
    "S.sequence_pool(legacy('im2sequence', {'X': x}, kernels=[3, 2], strides=[1, 2]), 'first')",
    x=f32(2, 2, 3, 6),
)
GRU = "legacy('gru', {'Input': x, 'Weight': w, 'Bias': b%s},"
GRU += " 'Hidden _BatchGate _BatchResetHiddenPrev _BatchHidden', is_test=True, %s)"
WEIGHTS = {"x": rows(12), "w": weight(4, 12), "b": weight(1, 12)}
ragged(GRU % ("", "is_reverse=False"), **WEIGHTS)
ragged(
    GRU % (", 'H0': h", "is_reverse=True, origin_mode=True, activation='relu'"),
    **WEIGHTS,
    h=f32(3, 4),
)
ragged(
    "legacy('gru_unit', {'Input': x, 'HiddenPrev': h, 'Weight': w, 'Bias': b},"
    " 'Gate ResetHiddenPrev Hidden')",
    **WEIGHTS,
    h=f32(7, 4),
)
LSTM = "legacy('lstm', {'Input': x, 'Weight': w, 'Bias': b%s},"
LSTM += " 'Hidden Cell _BatchGate _BatchCellPreAct', %s)"
ragged(LSTM % ("", "use_peepholes=True"), x=rows(12), w=weight(3, 12), b=weight(1, 21))
ragged(
    LSTM % (", 'H0': h, 'C0': c", "use_peepholes=False, is_reverse=True"),
    x=rows(12),
    w=weight(3, 12),
    b=weight(1, 12),
    h=f32(3, 3),
    c=f32(3, 3),
)

TIES = given([-200, -127, -2.5, -1.5, -0.5, 0.3, 0.5, 1.5, 2.5, 126.5, 127, 200])
RANGE = stored(given([127]))
for rounding in (0, 1):
    for kind in ("quantize", "quantize_dequantize"):
        options = f"'Out OutScale', round_type={rounding}"
        case(f"legacy('fake_{kind}_abs_max', {{'X': x}}, {options}, bit_length=4)", x=X, only=OLD)
    case(
        "legacy('fake_channel_wise_quantize_dequantize_abs_max', {'X': x}, 'Out OutScale',"
        f" round_type={rounding}, quant_axis=1)",
        x=f32(2, 3, 2, 2),
        only=OLD,
    )
    for kind in ("quantize_moving_average", "quantize_dequantize_moving_average", "quantize_range"):
        case(
            f"legacy('fake_{kind}_abs_max', {{'X': x, 'InScale': s}}, 'Out _OutScale',"
            f" is_test=True, round_type={rounding})",
            x=TIES,
            s=RANGE,
            only=OLD,
        )
    for kind in ("quantize", "dequantize"):
        linear = f"legacy('{kind}_linear', {{'X': x, 'Scale': s, 'ZeroPoint': s * 0}}, 'Y'"
        case(f"{linear}, quant_axis=-1, round_type={rounding})", x=TIES, s=RANGE, only=OLD)
        case(
            f"{linear}, quant_axis=1, round_type={rounding}, bit_length=6)",
            x=f32(2, 3),
            s=stored(positive(3)),
            only=OLD,
        )
    case(
        f"C.quantize_linear(x, s, s * 0, s + 1, s + 2, -1, 8, -128, 127, {rounding},"
        " True, False)[0]",
        x=TIES,
        s=RANGE,
        only=NEW,
    )
case("C.moving_average_abs_max_scale(x, s + 0, s + 1, 0.9, True)[0]", x=X, s=RANGE, only=NEW)
case("C.dequantize_abs_max(x, s, 127.0)", x=given([-128, 3, 127], "int8"), s=weight(1), only=NEW)
case(
    "legacy('fake_dequantize_max_abs', {'X': x, 'Scale': s}, max_range=127.0)",
    x=X,
    s=weight(1),
    only=OLD,
)
case(
    "legacy('fake_channel_wise_dequantize_max_abs', {'X': x, 'Scales': [s]}, quant_bits=[8])",
    x=f32(3, 4),
    s=weight(3),
    only=OLD,
)
case(
    "legacy('fake_channel_wise_dequantize_max_abs', {'X': x, 'Scales': [s, t]}, quant_bits=[8, 6])",
    x=f32(2, 3, 2, 2),
    s=weight(3),
    t=weight(1),
    only=OLD,
)
case(
    "legacy('moving_average_abs_max_scale', {'X': x}, 'Out _OutScale', is_test=True)", x=X, only=OLD
)
ragged("S.row_conv(x, 2), S.row_conv(y, 1)", x=rows(3), y=X)
ragged("S.sequence_pool(S.sequence_reshape(x, 2), 'sum')", x=rows(4))
