"""Dielectric properties of tissues, and which tissue a segment's name means."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.constants import epsilon_0

_TAU_UNITS_S = (1e-12, 1e-9, 1e-6, 1e-3)
Pole = tuple[float, float, float]


@dataclass(frozen=True)
class ColeCole:
    """Each pole is (amplitude, relaxation time, broadening). The four times are in ps, ns, µs and ms."""

    high_frequency: float
    conductivity_s_m: float
    poles: tuple[Pole, ...] = ()

    def permittivity(self, frequencies_hz: ArrayLike) -> np.ndarray:
        """Complex relative permittivity.

        >>> round(float(TISSUES["muscle"].permittivity(0.9e9).real), 1)
        55.0
        """
        omega = 2 * np.pi * np.asarray(frequencies_hz, float)
        value = self.high_frequency + self.conductivity_s_m / (1j * omega * epsilon_0)
        for (amplitude, tau, broadening), unit_s in zip(self.poles, _TAU_UNITS_S, strict=False):
            value = value + amplitude / (1 + (1j * omega * tau * unit_s) ** (1 - broadening))
        return np.asarray(value)


def _tissue(high_frequency: float, conductivity_s_m: float, *poles: Pole) -> ColeCole:
    return ColeCole(high_frequency, conductivity_s_m, poles)


# Gabriel, Lau and Gabriel, "The dielectric properties of biological tissues: III", 1996, and the report behind it.
TISSUES = {
    "air": _tissue(1, 0),
    "bladder": _tissue(2.5, 0.2, (16, 8.842, 0.1), (400, 159.155, 0.1), (1e5, 159.155, 0.2), (1e7, 15.915, 0)),
    "blood": _tissue(4, 0.7, (56, 8.377, 0.1), (5200, 132.629, 0.1)),
    "blood vessel": _tissue(4, 0.25, (40, 8.842, 0.1), (50, 3.183, 0.1), (1e5, 159.155, 0.2), (1e7, 1.592, 0)),
    "body fluid": _tissue(4, 1.5, (65, 7.234, 0), (30, 159.155, 0.1)),
    "bone cancellous": _tissue(
        2.5, 0.07, (18, 13.263, 0.22), (300, 79.577, 0.25), (2e4, 159.155, 0.2), (2e7, 15.915, 0)
    ),
    "bone cortical": _tissue(2.5, 0.02, (10, 13.263, 0.2), (180, 79.577, 0.2), (5e3, 159.155, 0.2), (1e5, 15.915, 0)),
    "bone marrow": _tissue(2.5, 5e-4, (3, 7.958, 0.2), (25, 15.915, 0.1), (5e3, 1591.549, 0.1), (2e6, 15.915, 0.1)),
    "breast fat": _tissue(2.5, 0.01, (3, 17.68, 0.1), (15, 63.66, 0.1), (5e4, 454.7, 0.1), (2e7, 13.26, 0)),
    "cartilage": _tissue(4, 0.15, (38, 13.263, 0.15), (2500, 144.686, 0.15), (1e5, 318.31, 0.1), (4e7, 15.915, 0)),
    "cerebellum": _tissue(4, 0.04, (40, 7.958, 0.1), (700, 15.915, 0.15), (2e5, 106.103, 0.22), (4.5e7, 5.305, 0)),
    "cerebrospinal fluid": _tissue(4, 2, (65, 7.958, 0.1), (40, 1.592, 0)),
    "cervix": _tissue(4, 0.3, (45, 7.958, 0.1), (200, 15.915, 0.1), (1.5e5, 106.103, 0.18), (4e7, 1.592, 0)),
    "colon": _tissue(4, 0.01, (50, 7.958, 0.1), (3000, 159.155, 0.2), (1e5, 159.155, 0.2), (4e7, 1.592, 0)),
    "dura": _tissue(4, 0.5, (40, 7.958, 0.15), (200, 7.958, 0.1), (1e4, 159.155, 0.2), (1e6, 15.915, 0)),
    "fat": _tissue(2.5, 0.01, (3, 7.958, 0.2), (15, 15.915, 0.1), (3.3e4, 159.155, 0.05), (1e7, 7.958, 0.01)),
    "gland": _tissue(4, 0.5, (55, 7.958, 0.1), (2500, 159.155, 0.1), (1e5, 159.155, 0.2), (4e7, 15.915, 0)),
    "grey matter": _tissue(4, 0.02, (45, 7.958, 0.1), (400, 15.915, 0.15), (2e5, 106.103, 0.22), (4.5e7, 5.305, 0)),
    "heart": _tissue(4, 0.05, (50, 7.958, 0.1), (1200, 159.155, 0.05), (4.5e5, 72.343, 0.22), (2.5e7, 4.547, 0)),
    "kidney": _tissue(4, 0.05, (47, 7.958, 0.1), (3500, 198.944, 0.22), (2.5e5, 79.577, 0.22), (3e7, 4.547, 0)),
    "liver": _tissue(4, 0.02, (39, 8.842, 0.1), (6000, 530.516, 0.2), (5e4, 22.736, 0.2), (3e7, 15.915, 0.05)),
    "lung inflated": _tissue(2.5, 0.03, (18, 7.958, 0.1), (500, 63.662, 0.1), (2.5e5, 159.155, 0.2), (4e7, 7.958, 0)),
    "muscle": _tissue(4, 0.2, (50, 7.234, 0.1), (7000, 353.678, 0.1), (1.2e6, 318.31, 0.1), (2.5e7, 2.274, 0)),
    "nerve": _tissue(4, 0.006, (26, 7.958, 0.1), (500, 106.103, 0.15), (7e4, 15.915, 0.2), (4e7, 15.915, 0)),
    "oesophagus": _tissue(4, 0.5, (60, 7.958, 0.1), (2000, 79.577, 0.1), (1e5, 159.155, 0.2), (4e7, 15.915, 0)),
    "prostate": _tissue(4, 0.4, (55, 7.958, 0.1), (5000, 159.155, 0.1), (1e5, 159.155, 0.2), (4e7, 15.915, 0)),
    "skin dry": _tissue(4, 2e-4, (32, 7.234, 0), (1100, 32.481, 0.2)),
    "skin wet": _tissue(4, 4e-4, (39, 7.958, 0.1), (280, 79.577, 0), (3e4, 1.592, 0.16), (3e4, 1.592, 0.2)),
    "small intestine": _tissue(4, 0.5, (50, 7.958, 0.1), (1e4, 159.155, 0.1), (5e5, 159.155, 0.2), (4e7, 15.915, 0)),
    "spleen": _tissue(4, 0.03, (48, 7.958, 0.1), (2500, 63.662, 0.15), (2e5, 265.258, 0.25), (5e7, 6.366, 0)),
    "tendon": _tissue(4, 0.25, (42, 12.243, 0.1), (60, 6.366, 0.1), (6e4, 318.31, 0.22), (2e7, 1.326, 0)),
    "tongue": _tissue(4, 0.25, (50, 7.958, 0.1), (4000, 159.155, 0.1), (1e5, 159.155, 0.2), (4e7, 15.915, 0)),
    "trachea": _tissue(2.5, 0.3, (38, 7.958, 0.1), (400, 63.662, 0.1), (5e4, 15.915, 0.2), (1e6, 15.915, 0)),
    "uterus": _tissue(4, 0.2, (55, 7.958, 0.1), (800, 31.831, 0.1), (3e5, 159.155, 0.2), (3.5e7, 1.061, 0)),
    "white matter": _tissue(4, 0.02, (32, 7.958, 0.1), (100, 7.958, 0.1), (4e4, 53.052, 0.3), (3.5e7, 7.958, 0.02)),
    # Not a measurement: thyroid with more water and more ions.
    "tumor": _tissue(4, 0.7, (58, 7.958, 0.1), (2500, 159.155, 0.1), (1e5, 159.155, 0.2), (4e7, 15.915, 0)),
}

_OTHER_NAMES = {
    "air": "airway, lumen",
    "blood": "artery, vein, carotid, jugular, aorta",
    "blood vessel": "vessel",
    "bone cancellous": "cancellous, cancellous bone, trabecular bone, vertebral body",
    "bone cortical": "bone, vertebra, vertebrae, spine, skull, mandible, rib, hyoid, tooth, teeth, cortical bone",
    "bone marrow": "marrow",
    "cartilage": "thyroid cartilage, disc, intervertebral disc",
    "cerebrospinal fluid": "csf, spinal canal, cerebro spinal fluid",
    "fat": "adipose",
    "gland": "thyroid, thymus, pancreas, parotid, lymph",
    "grey matter": "gray matter, brain, brain grey matter",
    "lung inflated": "lung",
    "muscle": "body, soft tissue, sternocleidomastoid, vocal cord",
    "nerve": "cord, spinal cord, brainstem, plexus",
    "oesophagus": "esophagus, stomach, duodenum",
    "skin wet": "skin, mucosa, mucous membrane",
    "small intestine": "bowel",
    "tendon": "ligament, fascia",
    "tumor": "tumour, gtv, lesion, nodule, carcinoma",
    "white matter": "brain white matter",
}
_TISSUE_OF = {name: name for name in TISSUES} | {
    name: tissue for tissue, names in _OTHER_NAMES.items() for name in names.split(", ")
}


def match_tissue(segment_name: str) -> str | None:
    """The tissue that a name means, or None if it names none, or several.

    >>> match_tissue("SpinalCord_2"), match_tissue("left thyroid cartilage"), match_tissue("fat and muscle")
    ('nerve', 'cartilage', None)
    """
    words = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", segment_name).lower()))
    found = [name for name in _TISSUE_OF if re.search(rf"\b{name}s?\b", words)]
    longest = [name for name in found if not any(name != other and name in other for other in found)]
    tissues = {_TISSUE_OF[name] for name in longest}
    if "tumor" in tissues:  # As in "thyroid tumour".
        return "tumor"
    return tissues.pop() if len(tissues) == 1 else None
