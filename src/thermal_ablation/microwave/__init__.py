"""Temperature status from microwave scattering, in one slice.

Time goes as exp(+jwt), so a lossy permittivity has a negative imaginary part. Arrays run (frequency, antenna, cell).
"""
