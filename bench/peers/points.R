# IDW or kriging by gstat, with the parameters of ../soil.py: points.R idw|kriging FOLDER OUT.tif
suppressMessages({ library(sp); library(gstat); library(stars) })
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(file.path(arguments[2], "samples.csv"))
coordinates(samples) <- ~ x + y
map <- read_stars(file.path(arguments[2], "dem.tif"))
cells <- SpatialPoints(st_coordinates(map))
model <- if (arguments[1] == "kriging") vgm(60, "Sph", 1000, 60)
map[[1]][] <- krige(carbon ~ 1, samples, cells, model = model, debug.level = 0)$var1.pred
write_stars(map, arguments[3], type = "Float32")
