# The engine is installed beside the four modules, where Slicer's Python finds it.
file(GLOB_RECURSE engine_scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} thermal_ablation/*.py)
file(GLOB_RECURSE engine_resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} thermal_ablation/*)
list(FILTER engine_resources EXCLUDE REGEX "\\.pyc?$")

slicerMacroBuildScriptedModule(
  NAME ThermalAblationEngine
  SCRIPTS ${engine_scripts}
  RESOURCES ${engine_resources}
  )
