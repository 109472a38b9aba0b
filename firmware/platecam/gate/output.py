"""What every gate output does."""

import sys
from typing import Protocol

from platecam.core import config
from platecam.core.entries import Entry
from platecam.core.errors import PlatecamError


class GateError(PlatecamError):
    pass


class NotSent(GateError):
    """Nothing reached the relay, so trying again cannot pulse twice."""


class Output(Protocol):
    def prepare(self) -> None:
        """Make sure that the relay can be reached and is off. Never pulses. Raises GateError."""

    def pulse(self, entry: Entry | None) -> None:
        """One pulse, for this entry or for a manual opening. Raises GateError."""

    def close(self) -> None: ...


class DryRun:
    def prepare(self) -> None:
        pass

    def pulse(self, entry: Entry | None) -> None:
        print("platecam: dry run: the gate would open now", file=sys.stderr)

    def close(self) -> None:
        pass


def make_output(gate: config.Gate) -> Output:
    """Imports only the library that this gate needs."""
    match gate:
        case config.GpioGate():
            from platecam.gate.gpio import GpioOutput

            return GpioOutput(gate)
        case config.ModbusGate():
            from platecam.gate.modbus import ModbusOutput

            return ModbusOutput(gate)
        case config.ShellyGate() | config.HttpGate():
            from platecam.gate.http import HttpOutput

            return HttpOutput(gate)
        case config.MqttGate():
            from platecam.gate.mqtt import MqttOutput

            return MqttOutput(gate)
        case config.WiegandGate():
            from platecam.gate.wiegand import WiegandOutput

            return WiegandOutput(gate)
        case config.DryRunGate():
            return DryRun()
