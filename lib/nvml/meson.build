nvml_sources = files(
  'backend.c',
  'clock-lists.c',
  'control.c',
  'control-plan.c',
  'counters.c',
  'diagnose.c',
  'discover.c',
  'library.c',
  'power-limits.c',
  'probe.c',
  'reader.c',
  'visible.c',
)
