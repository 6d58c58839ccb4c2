cmake_minimum_required(VERSION 3.28)
project(ThermalAblation)

set(EXTENSION_HOMEPAGE "")
set(EXTENSION_CONTRIBUTORS "The ThermalAblation contributors")
set(EXTENSION_DESCRIPTION "Thermal dose, iceball, non-perfused volume and microwave monitoring for tumour ablation research.")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(src)
add_subdirectory(DoseModelFit)
add_subdirectory(IceballSegmentation)
add_subdirectory(MWIMonitor)
add_subdirectory(ThermalAblationAssessment)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
