"""Reading a report."""


def ending(report, ordinal):
    phase = report.phases[ordinal - 1]
    return phase.status, phase.reason
