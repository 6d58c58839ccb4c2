"""The ten images that a network can read, and the paper's combinations of them."""

from thermal_ablation.errors import InputError

INPUTS = {
    "t1w_pre": "T1-weighted, before",
    "t1w_post": "T1-weighted, after",
    "t2w_pre": "T2-weighted, before",
    "t2w_post": "T2-weighted, after",
    "t1_pre": "T1 map, before",
    "t1_post": "T1 map, after",
    "t2_pre": "T2 map, before",
    "t2_post": "T2 map, after",
    "max_temperature": "Peak temperature (°C)",
    "dose": "Thermal dose (CEM43 min)",
}
T1W = ("t1w_pre", "t1w_post")
T2W = ("t2w_pre", "t2w_post")
MAPS = ("t1_pre", "t1_post", "t2_pre", "t2_post")
THERMAL = ("max_temperature", "dose")

COMBINATIONS = {
    "0": T1W + T2W,
    "1": T1W + THERMAL,
    "2": T2W + THERMAL,
    "3": T1W + T2W + THERMAL,
    "4": T1W + T2W + MAPS + THERMAL,
    "5": T1W + T2W + MAPS,
}


def parse_inputs(text: str) -> tuple[str, ...]:
    """The inputs that a combination's number or a list of names stands for, in the order of `INPUTS`.

    >>> parse_inputs("dose, t2w_post")
    ('t2w_post', 'dose')
    """
    names = COMBINATIONS.get(text.strip()) or text.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in INPUTS]:
        raise InputError(
            f"'{unknown[0]}' is not an input. Give a combination from 0 to 5, or some of: {', '.join(INPUTS)}."
        )
    return tuple(name for name in INPUTS if name in names)
