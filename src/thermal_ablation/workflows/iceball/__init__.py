"""A cryoablation, from its scans to the answer."""

from thermal_ablation.workflows.iceball.monitor import IceballMonitor, ScanResult
from thermal_ablation.workflows.iceball.procedure import Procedure, segment_procedure

__all__ = ["IceballMonitor", "Procedure", "ScanResult", "segment_procedure"]
