# IDW, kriging or regression kriging by gstat, with the parameters of ../soil.py: points.R idw|kriging|ked FOLDER OUT.tif
suppressMessages({ library(sp); library(gstat); library(stars) })
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(file.path(arguments[2], "samples.csv"))
coordinates(samples) <- ~ x + y
map <- read_stars(file.path(arguments[2], "dem.tif"))
cells <- SpatialPoints(st_coordinates(map))
model <- if (arguments[1] != "idw") vgm(60, "Sph", 1000, 60)
formula <- carbon ~ 1
if (arguments[1] == "ked") {
    formula <- carbon ~ dem + slope + wetness + landuse
    covariates <- as.data.frame(lapply(setNames(nm = all.vars(formula)[-1]), function(name)
        as.vector(read_stars(file.path(arguments[2], paste0(name, ".tif")))[[1]])))
    covariates$landuse <- factor(covariates$landuse)
    if (nlevels(covariates$landuse) == 1) formula <- update(formula, . ~ . - landuse)
    grid <- st_dimensions(map)
    index <- function(values, axis) floor((values - axis$offset) / axis$delta + 1e-9)
    under <- 1 + index(samples$x, grid$x) + nrow(map) * index(samples$y, grid$y)
    samples@data <- cbind(samples@data, covariates[under, ])
    cells <- SpatialPointsDataFrame(cells, covariates)
}
map[[1]][] <- krige(formula, samples, cells, model = model, debug.level = 0)$var1.pred
write_stars(map, arguments[3], type = "Float32")
