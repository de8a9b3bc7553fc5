"""The profile's keys. Their descriptions become the comments of the file."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from calibration.geometry import is_region
from edge_ocr.profile.api_settings import ApiSettings
from firmware_bridge.settings import TerminalSettings

FORMAT = 1

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_UNITS = {unit.lower(): unit for unit in ("Wh", "kWh", "MWh", "kvarh", "Mvarh", "kVAh", "kW", "V", "A")}


def parse_duration(text: object) -> timedelta:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *(s|min|m|h|d)", str(text).strip().lower())
    if not match or not float(match[1]):
        raise ValueError(f"{text!r} is no duration; write it as 30s, 15m, 1h or 1d")
    return timedelta(seconds=float(match[1]) * _SECONDS_PER_UNIT[match[2]])


@lru_cache(maxsize=256)
def parse_ratio(text: str) -> Decimal:
    """The factor of a ratio written as on a transformer's plate: 200/5, 200/5A, 10kV/100V, or 40."""
    number = r"(\d+(?:\.\d+)?) *(k?)[av]?"
    match = re.fullmatch(f"{number}(?: *[/:] *{number})?", text.strip().lower())
    if match:
        primary, secondary = Decimal(match[1]), Decimal(match[3] or 1)
        # In 10/0.1kV the unit at the end belongs to both numbers.
        shares_unit = match[4] and not re.search("[kav] *[/:]", text.lower())
        if primary and secondary:
            return primary * (1000 if match[2] or shares_unit else 1) / secondary / (1000 if match[4] else 1)
    raise ValueError(f"{text!r} is no ratio; write it as 200/5")


def parse_reading(text: str) -> str:
    """A value as a person copies it from a display."""
    if not re.fullmatch(r"-?\d{1,12}([.,]\d{1,4})?", text := text.strip(), re.ASCII):
        raise ValueError(f"{text!r} is no reading; write every digit that the display shows, as in 013414.9")
    return text.replace(",", ".")


def parse_address(text: str) -> str:
    if not re.fullmatch(r"\d{1,12}", text, re.ASCII) or text == "9" * 12:
        raise ValueError("an address is up to 12 digits, and not the broadcast address 999999999999")
    return text.zfill(12)


def _checked_ratio(text: str) -> str:
    parse_ratio(text)
    return text


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def parse_zone(name: str) -> str:
    if name.lower() not in _zones():
        raise ValueError(f"{name!r} is no time zone; write it as Asia/Shanghai or UTC")
    return _zones()[name.lower()]


def _clockwise(corners: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if not is_region(np.array(corners, np.float32)):
        raise ValueError("give four corners as [x, y]: top left, top right, bottom right, bottom left")
    return corners


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Pixel = Annotated[float, Field(ge=-20_000, le=20_000)]
Corners = Annotated[list[tuple[Pixel, Pixel]], AfterValidator(_clockwise)]
Ratio = Annotated[str, AfterValidator(_checked_ratio)]
Identifier = Annotated[str, Field(pattern=r"^[\w][\w.-]{0,63}$")]


class _Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True
    )


class SiteSettings(_Table):
    name: str = Field("", description="Shown in status")
    timezone: Annotated[str, AfterValidator(parse_zone)] = Field("UTC", description="For slots and freezes")
    interval: Duration = Field(timedelta(minutes=15), description="Between readings, counted from midnight")
    billing_day: int = Field(1, ge=1, le=28, description="The day whose 00:00 opens a billing period")
    freeze_tolerance: Duration = Field(
        timedelta(minutes=30), description="How far from midnight a freeze's reading may lie"
    )
    trust_time_broadcast: bool = Field(
        False, description="Take a terminal's time while the clock is in doubt"
    )

    @field_validator("interval")
    @classmethod
    def _fits_a_day(cls, interval: timedelta) -> timedelta:
        if interval < timedelta(seconds=1) or timedelta(days=1) % interval:
            raise ValueError("the interval must be a second or more, and divide a day")
        return interval

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)


class StorageSettings(_Table):
    readings_days: int = Field(1830, ge=45, le=36_500, description="Freezes and corrections are kept longer")
    pictures_days: int = Field(45, ge=1, le=36_500, description="Pictures of ordinary readings")
    proof_days: int = Field(550, ge=1, le=36_500, description="Pictures of freezes and corrections")
    pictures_mb_per_day: int = Field(200, ge=0, description="The most that pictures may write")
    min_free_mb: int = Field(500, ge=1, description="Pruning keeps this free, or a tenth of a small disk")


class CameraSettings(_Table):
    id: Identifier
    source: str = Field(min_length=1, repr=False, description="A device, URL, video, picture or folder")
    rotation: Annotated[Literal[0, 90, 180, 270], BeforeValidator(lambda value: int(str(value)))] = Field(
        0, description="Degrees clockwise that bring the picture upright"
    )
    reference: str = Field(description="The picture on which the corners below were placed")
    burst: int = Field(3, ge=1, le=15, description="Frames fused into one reading")
    width: int | None = Field(None, ge=16, description="Asked of a USB camera")
    height: int | None = Field(None, ge=16, description="Asked of a USB camera")
    focus: float | None = Field(None, description="Locked; remove the line for autofocus")
    exposure: float | None = Field(None, description="Locked; remove the line for automatic exposure")


class RegisterSettings(_Table):
    name: Identifier = Field(description="OBIS code: 1.8.0 is imported energy, 2.8.0 exported")
    digits: int = Field(ge=1, le=12, description="Decimals included")
    decimals: int = Field(ge=0, le=4)
    unit: Annotated[str, AfterValidator(lambda unit: _UNITS.get(unit.lower(), unit))] = "kWh"
    cumulative: bool = Field(True, description="Never falls, and rises no faster than max_power_kw allows")
    may_fall: bool = Field(False, description="Combined energy: it may also fall, at that same rate")
    screen: str | None = Field(None, description="The legend of its screen, on a display that cycles")
    confirmed_value: Annotated[str, AfterValidator(parse_reading)] | None = Field(
        None, description="The installer's word; readings must follow on from it"
    )
    confirmed_at: AwareDatetime | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> "RegisterSettings":
        if self.decimals >= self.digits:
            raise ValueError("digits counts the decimals too, so it must be more than decimals")
        if (self.confirmed_value is None) != (self.confirmed_at is None):
            raise ValueError("confirmed_value and confirmed_at go together")
        return self


class RatioSettings(_Table):
    since: AwareDatetime | None = Field(None, description="To change a ratio, add a table with its date")
    ct: Ratio = Field("1", description="Current transformer, such as 200/5")
    pt: Ratio = Field("1", description="Voltage transformer, such as 10000/100")

    @property
    def multiplier(self) -> Decimal:
        return parse_ratio(self.ct) * parse_ratio(self.pt)


class MeterSettings(_Table):
    id: Identifier = Field(description="Readings are filed under it; do not change it")
    name: str = ""
    camera: Identifier
    active: bool = Field(
        True, description="Calibration sets this to false for a meter that it no longer finds"
    )
    address: Annotated[str, AfterValidator(parse_address)] | None = Field(None, description="On the bus")
    series: int = Field(1, ge=1, description="Goes up by one when the meter is replaced")
    kind: Annotated[Literal["lcd", "wheel"], BeforeValidator(_lower)]
    max_power_kw: Decimal = Field(gt=0, description="The most that the display can count in an hour")
    cycle: Duration | None = Field(None, description="How long the display takes to show every screen")
    window: Corners = Field(description="The display")
    outline: Corners = Field(description="The meter")
    identity_line: Corners | None = Field(None, description="Where the serial number is printed")
    nameplate: dict[str, str] = Field(default_factory=dict)
    ratios: list[RatioSettings] = Field(default_factory=list)
    registers: list[RegisterSettings] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_consistent(self) -> "MeterSettings":
        _require_unique("register name", [register.name for register in self.registers])
        _require_unique("date of a ratio (since)", [str(ratio.since or "none") for ratio in self.ratios])
        screens = [register.screen for register in self.registers]
        if len(screens) > 1 and None in screens:
            raise ValueError("each of several registers needs its screen")
        _require_unique("screen", screens)
        return self

    def ratio_at(self, moment: datetime) -> RatioSettings | None:
        begun = [ratio for ratio in self.ratios if ratio.since is None or ratio.since <= moment]
        return max(begun, key=lambda ratio: ratio.since.timestamp() if ratio.since else -np.inf, default=None)

    def multiplier_at(self, moment: datetime) -> Decimal:
        ratio = self.ratio_at(moment)
        return ratio.multiplier if ratio else Decimal(1)


class Profile(_Table):
    format: int = FORMAT
    site: SiteSettings = Field(default_factory=lambda: SiteSettings.model_validate({}))
    storage: StorageSettings = Field(default_factory=lambda: StorageSettings.model_validate({}))
    cameras: list[CameraSettings] = Field(min_length=1)
    meters: list[MeterSettings] = Field(min_length=1)
    terminals: TerminalSettings = Field(default_factory=TerminalSettings)
    api: ApiSettings = Field(default_factory=lambda: ApiSettings.model_validate({}))

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version != FORMAT:
            raise ValueError(f"this release reads format {FORMAT}")
        return version

    @model_validator(mode="after")
    def _is_consistent(self) -> "Profile":
        cameras = [camera.id for camera in self.cameras]
        _require_unique("camera id", list(cameras))
        _require_unique("meter id", [meter.id for meter in self.meters])
        _require_unique("address", [meter.address for meter in self.meters])
        for meter in self.meters:
            if meter.camera not in cameras:
                raise ValueError(
                    f"meter {meter.id} names camera {meter.camera!r}, which is not in [[cameras]]"
                )
        return self

    def meters_of(self, camera: CameraSettings) -> list[MeterSettings]:
        return [meter for meter in self.meters if meter.camera == camera.id and meter.active]


def _require_unique(what: str, values: list[str | None]) -> None:
    for value in values:
        if value is not None and values.count(value) > 1:
            raise ValueError(f"the {what} {value} is used twice")
