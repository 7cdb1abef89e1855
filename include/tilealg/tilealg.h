/* libtilealg: tiled multiband raster algebra. This header includes all the others. */
#ifndef TILEALG_TILEALG_H
#define TILEALG_TILEALG_H

#include <tilealg/calc.h>
#include <tilealg/cell_type.h>
#include <tilealg/cluster.h>
#include <tilealg/combine.h>
#include <tilealg/composite.h>
#include <tilealg/dataflow.h>
#include <tilealg/date.h>
#include <tilealg/expr.h>
#include <tilealg/flow.h>
#include <tilealg/focal.h>
#include <tilealg/formula.h>
#include <tilealg/grid.h>
#include <tilealg/interpolate.h>
#include <tilealg/kernel.h>
#include <tilealg/labels.h>
#include <tilealg/layer.h>
#include <tilealg/local.h>
#include <tilealg/outputs.h>
#include <tilealg/reader.h>
#include <tilealg/regrid.h>
#include <tilealg/render.h>
#include <tilealg/resampling.h>
#include <tilealg/statistics.h>
#include <tilealg/status.h>
#include <tilealg/terrain.h>
#include <tilealg/tile.h>
#include <tilealg/time_series.h>
#include <tilealg/vector.h>
#include <tilealg/zonal.h>

#if TA_HAS_GEOTIFF
#include <tilealg/catalog.h>
#include <tilealg/crs.h>
#include <tilealg/geotiff.h>
#include <tilealg/inputs.h>
#include <tilealg/parts.h>
#include <tilealg/raster.h>
#include <tilealg/remote.h>
#include <tilealg/scene.h>
#include <tilealg/stac.h>
#endif

#endif
