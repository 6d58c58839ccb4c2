"""The MWIMonitor panel."""
