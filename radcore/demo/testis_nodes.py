"""Three nodes beside the aorta in stage I testicular cancer.

The cohort's size, its relapses and its ages follow the study. Every other distribution, and every effect, is made up.
"""

import numpy as np

from radcore.demo.abdomen import add_bowel, retroperitoneum
from radcore.demo.cohort import Row, SyntheticPatient, SyntheticScan, body_mass_index, bounded_normal, germ_cell_markers
from radcore.demo.scene import Phantom
from radcore.domain.images import Acquisition
from radcore.domain.regions import RoiKey

GROUPS = ["yes"] * 10 + ["no"] * 81

_NODE_SITES = {"para-aortic": (25, -14, 16), "interaortocaval": (-6, -25, -2), "pre-aortic": (14, -28, -18)}
_SCANNER_NOISE = {"Scanner A": 12, "Scanner B": 9}
_RAISED = 10


def make_patient(patient: str, relapse: str, rng: np.random.Generator) -> SyntheticPatient:
    relapsed = relapse == "yes"
    seminoma = rng.random() < (0.35 if relapsed else 0.62)
    scanner = str(rng.choice(list(_SCANNER_NOISE)))
    # What the nodes show overlaps between the groups: some relapses look harmless, and some reactive nodes do not.
    suspicion = rng.normal(1.7 if relapsed else 0)
    enhancement = bounded_normal(rng, 38 + 6 * relapsed, 11, 8, 80)
    row: Row = {
        "patient": patient,
        "age": round(bounded_normal(rng, 32.5 if relapsed else 35.5, 9.4, 18, 63)),
        **germ_cell_markers(
            rng, 0.02 if seminoma else 0.5 + 0.3 * relapsed, (0.15 if seminoma else 0.45) + 0.2 * relapsed
        ),
        "bmi": body_mass_index(rng),
        "enhancement": round(enhancement),
        "histotype": "seminoma" if seminoma else "non-seminoma",
        "scanner": scanner,
        "relapse": relapse,
    }

    pixel = round(rng.uniform(0.7, 0.86), 2)
    scene = Phantom((24, 160, 160), (3.0, pixel, pixel), rng)
    tissue = retroperitoneum(scene, 0, 14, artery=rng.normal(170, 15), vein=rng.normal(125, 12))
    for x in (-40, -6, 38):
        add_bowel(scene, tissue, x, -50)
    masks = {}
    for site, centre in _NODE_SITES.items():
        look = suspicion + rng.normal(0, 0.5)
        radius = float(np.clip(3.7 * np.exp(0.06 * look + rng.normal(0, 0.14)), 2.8, 6))
        node = scene.lump(centre, (radius, radius * rng.uniform(0.85, 1.2), radius * (1.9 - 0.14 * look)), 0.06)
        tissue[node] = 32 + enhancement + 11 * np.exp(0.4 * look) * scene.texture(1)[node]
        # Readers stay inside a node's edge, where fat shines through.
        inner = node & np.roll(node, 1, 1) & np.roll(node, -1, 1) & np.roll(node, 1, 2) & np.roll(node, -1, 2)
        masks[RoiKey(patient, site)] = scene.mask(inner)
    volume = scene.scan(tissue, _SCANNER_NOISE[scanner], Acquisition("CT", "HU", scanner=scanner))
    markers = sum(rise for marker, rise in (("afp", 0.3), ("bhcg", 0.2)) if row[marker] > _RAISED)
    row["follow_up_months"] = _follow_up(relapsed, 0.4 * suspicion + markers, rng)
    return SyntheticPatient([row], [SyntheticScan(volume, masks)])


def _follow_up(relapsed: bool, pace: float, rng: np.random.Generator) -> float:
    """Suspicious nodes and raised markers bring a relapse sooner. The rest are followed past the last one."""
    months = 2 + 46 / (1 + np.exp(rng.normal(pace, 0.4))) if relapsed else rng.uniform(48, 84)
    return round(float(months), 1)
