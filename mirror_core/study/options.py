"""The user's choices about a study that can change without measuring it again."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

from mirror_core.dataset.design import Design
from mirror_core.dataset.limits import MAX_SURFACE_PARAMETERS
from mirror_core.dataset.settings import Setting
from mirror_core.geometry.surfaces import SURFACES
from mirror_core.recovery.projection import get_min_dimension
from mirror_core.runtime.errors import MirrorError

DEFAULT_TOLERANCE = 0.05


def convert_to_tuple(items: str | Iterable[str]) -> tuple[str, ...]:
    """Accept one name or condition in place of a list of them."""
    return (items,) if isinstance(items, str) else tuple(items)


@dataclass(frozen=True)
class Decision:
    """The arguments of `compare` and `recommend` that the Decide page and the report open with."""

    baseline: Setting | None = None
    tolerance: float = DEFAULT_TOLERANCE
    maximize: str | None = None
    minimize: str | None = None
    require: tuple[str, ...] = ()
    require_equivalence: bool = False
    """Whether the recommendation is limited to settings that are equivalent to `baseline`."""
    against: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "require", convert_to_tuple(self.require))

    def __hash__(self) -> int:
        return hash((self.tolerance, self.maximize, self.minimize, self.require))


@dataclass(frozen=True)
class Choices:
    """A field that is None is chosen from the data. The field names are keys of study.json."""

    dimension: int | None = None
    recovery_dimension: int | None = None
    surface: str = "delaunay"
    log: tuple[str, ...] = ()
    surface_parameters: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "log", convert_to_tuple(self.log))
        if (names := self.surface_parameters) is not None:
            object.__setattr__(self, "surface_parameters", convert_to_tuple(names))

    def get_surface_design(self, design: Design) -> Design:
        names = self.surface_parameters
        return design if names is None else design.select_numeric(names)

    def restrict_to(self, design: Design) -> Self:
        """Return these choices without those that `design` does not admit."""
        log = tuple(n for n in self.log if n in design.numeric and design.settings[n].min() > 0)
        names = tuple(name for name in self.surface_parameters or () if name in design.numeric)
        choices = replace(
            self, log=log, surface_parameters=names or None, dimension=None, recovery_dimension=None
        )
        for candidate in ("dimension", "recovery_dimension"):
            extended = replace(choices, **{candidate: getattr(self, candidate)})
            with suppress(MirrorError):
                extended.require_valid(design)
                choices = extended
        return choices

    def require_valid(self, design: Design) -> None:
        surface, names = self.surface, self.surface_parameters
        if surface not in SURFACES:
            raise MirrorError(
                "unknown_surface", t"Unknown surface {surface!r}. Use {' or '.join(SURFACES)}."
            )
        if names is not None and not 1 <= len(names) <= MAX_SURFACE_PARAMETERS:
            raise MirrorError(
                "surface_parameter_count",
                t"Pick 1 to {MAX_SURFACE_PARAMETERS} parameters for the surface; got {len(names)}.",
            )
        setting_count = len(design.settings)
        parameter_count = get_min_dimension(self.get_surface_design(design))
        for label, value, minimum in (
            ("mirror's dimension", self.dimension, 1),
            ("recovery dimension", self.recovery_dimension, parameter_count),
        ):
            maximum = max(minimum, setting_count - 1)
            if value is not None and not minimum <= value <= maximum:
                raise MirrorError(
                    "dimension_out_of_range",
                    t"The {label} cannot be {value}. With {setting_count} settings and "
                    t"{parameter_count} parameters, choose from {minimum} to {maximum}.",
                )
