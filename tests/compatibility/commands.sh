#!/usr/bin/env bash
# Command lines that every later version must run. Only append. test_commands.py makes their inputs.
set -euxo pipefail

tilealg --version
tilealg info image.tif --histogram --bins 4
tilealg info image.tif:2 --stats --json --raw --threads 1 --memory 256M --quiet
tilealg calc '(nir - red) / (nir + red)' red=B04.tif nir=B08.tif -o ndvi.tif
tilealg calc 'd = A[2] - A[1]; [gap = d, big = d > K]' A=image.tif --set K=2 --mask 'A[1] > 1' --output a.tif \
    --type int16 --nodata -1 --pack 0.5,1 --compress zstd:3 --cog --overviews nearest
tilealg calc A A=image.tif:1 --input-nodata A=1 --input-scale A=2,1 --type Byte --fill 0 -o a.tif --overwrite -q
tilealg calc A A=B04.tif --crs EPSG:4326 --resolution 0.001 --resample average --extent union -o b.tif --dry-run
tilealg calc A A=B04.tif --like SCL.tif --bounds 500000,3999800,500200,4000000 -o b.tif
tilealg calc evi --scene scene --sensor sentinel2 --offset -0.1 --explain 20,10
tilealg index NDVI,EVI --scene scene --mask clear -o indices.tif
tilealg index --list
tilealg composite ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --reduce median,p90,count,date_of_max --min-count 1 \
    --from 2020-01-01 --to 2020-12-31 --keep-order --skip-unreadable -o median.tif
tilealg series A A='dates/*_red.tif' --every 5d --gaps nearest --max-gap 60 --smooth savgol:5,2 -o 'series_{date}.tif'
tilealg series A A='dates/*_red.tif' --every 1w --smooth whittaker:10 --phenology --threshold 0.2 -o phenology.tif
tilealg composite '[red, nir]' --scenes scenes.csv --best ndvi --per month -o 'best_{date}.tif'
cat > item.json <<'END'
{"type": "Feature", "stac_version": "1.0.0", "id": "a", "collection": "c", "geometry": null, "links": [],
 "properties": {"datetime": "2020-01-05T10:00:00Z", "eo:cloud_cover": 5}, "assets": {"A": {"href": "B04.tif"}}}
END
tilealg scenes --stac item.json --collection c --alternate s3 --where 'cloud < 20' -o frozen.csv
tilealg calc A --scenes frozen.csv --bounds 3,36.143,3.002,36.144 --bounds-crs EPSG:4326 -o frozen.tif
tilealg calc '[n20200105 = A, n20200106 = A * 2]' A=B04.tif -o stack.tif
tilealg composite A A='dates/*_red.tif' --reduce mean --per season --anomaly difference --baseline 1970,2099 -o 'unusual_{date}.tif'
tilealg calc A A=B04.tif --parts 512 -o parts.vrt
tilealg composite A A=stack.tif --bands-as-scenes --reduce sum -o stack_sum.tif
tilealg focal mean B08.tif --radius 3 --shape annulus --inner-radius 1 --fill-nodata -o ring.tif
tilealg focal max B08.tif --radius 3 --shape wedge --angles 0,90 -o wedge.tif
tilealg focal gaussian B08.tif --sigma 1.5 -o blur.tif
tilealg focal convolve B08.tif --kernel '1,2,1; 2,4,2; 1,2,1' --normalize -o smooth.tif
tilealg terrain slope B08.tif --percent --z-factor 2 -o slope.tif
tilealg terrain aspect B08.tif -o aspect.tif
tilealg terrain hillshade B08.tif --azimuth 270 --altitude 20 -o shade.tif
echo '{"type": "Feature", "properties": {"name": "a", "crop": "rye"}, "geometry": {"type": "Polygon",
  "coordinates": [[[3, 36.143], [3.002, 36.143], [3.002, 36.144]]]}}' > field.geojson
tilealg zonal B08.tif --zones field.geojson --id name --keep crop --cells touched --weights SCL.tif \
    --stats mode,weight,weighted_sum | grep '^a,rye,'
tilealg zonal B08.tif --zones field.geojson --weights area -n
tilealg zonal B08.tif --dry-run
tilealg calc 'A * F' A=B08.tif F=field.geojson --clip field.geojson -o clipped.tif
printf 'plot,e,n\na,3.001,36.1435\n' > plots.csv
tilealg sample B08.tif --at plots.csv --x e --y n --samples-crs 4326 --resample bilinear | grep '^a,3.001,36.1435,[0-9]'
tilealg zonal B08.tif --zones SCL.tif --zones-nodata 0 --stats count,area,mean,median,p10 | grep '^zone,.*,mean,median,p10'
tilealg zonal SCL.tif --classes --area-unit ha --json | grep '"area_ha"'
tilealg render ndvi.tif --ramp vegetation --range -0.2,0.9 --size 30 -o ndvi.png
tilealg render image.tif --bands 4,3,2 --percentiles 5,95 -o false.png
tilealg render ndvi.tif --ramp diverging --center 0.2 --gamma 1.5 -o centred.png
tilealg render SCL.tif --palette 4=1a9850,5=d9c27a -o classes.png
tilealg interpolate samples.csv --value carbon --method laswr dem=B08.tif use=SCL.tif --class use --k 16 -o laswr.tif
tilealg interpolate samples.csv --value carbon --method kriging --log --variance --variogram spherical:0.1,1,20 \
    --x x --y y --samples-crs EPSG:32631 --resolution 5 -o kriged.tif
tilealg interpolate samples.csv --value carbon --method ked dem=B08.tif --variogram matern:0.1,1,20 --smoothness 2.5 \
    -o ked.tif --variogram-picture variogram.png
tilealg interpolate samples.csv --value carbon --method idw --power 3 --at samples.csv
tilealg interpolate samples.csv --value carbon --method idw --validate --blocks 10 --residuals residuals.csv

tilealg-radio simulate A=a.vdif B=b.vdif --sky-frequency 8.4e9 --delay B=1.2e-4,1.5e-6 --duration 0.04 --seed 1 \
    --sample-rate 16e6 --correlation 0.2 --bits 2 --start 2024-01-01T00:00:00
tilealg-radio simulate A=c.vdif B=d.vdif --sky-frequency 8.4e9 --band-count 2 --band-step 16e6 --sideband U --complex \
    --duration 0.01
tilealg-radio info a.vdif --samples 4
tilealg-radio info c.m5b --sample-rate 16e6 --mark5b-channels 1 --mark5b-bits 2 --mark5b-date 2024-01-01
tilealg-radio correlate A=a.vdif B=b.vdif --sample-rate 16e6 --sky-frequency 8.4e9 --delay A=0 --delay B=1.2e-4,1.5e-6 \
    --channels 128 --integration 0.005 --epoch 2024-01-01T00:00:00 -o vis.fits
tilealg-radio correlate A=c.vdif B=d.vdif --sky-frequency 8.4e9 --bands 1 --one-sided --delays model.csv --skip 0.001 \
    --duration 0.005 -o spans.fits
printf 'station,x,y,z\nA,6378137,0,0\nB,6378000,40000,0\n' >stations.csv
tilealg-radio simulate A=e.vdif B=f.vdif --sky-frequency 8.4e9,8.5e9 --duration 0.01 --positions stations.csv \
    --source 06:40:00,+10:00:00 --source-name X --earth-orientation 0.01,0.1,0.2
tilealg-radio correlate A=e.vdif B=f.vdif --sky-frequency 8.4e9,8.5e9 --positions stations.csv --source 100,10 \
    --source-name X --earth-orientation 0.01,0.1,0.2 -o placed.fits --uvfits placed.uvfits
tilealg-radio fringe placed.fits --multi-band | grep '^A-B,all,.*,yes,1e-08$'
tilealg-radio fringe vis.fits --interval 0.02 --min-snr 6 --keep-lines --png fringe.png --png-row 1 |
    grep '^baseline,.*delay_s,.*fringe_rate_hz,.*snr'
tilealg-radio image sky.uvfits --size 32 --scale 10arcmin --accuracy 0.01 --weight uniform --beam --quick-look \
    --field 1 --windows 1,2 --per-window --ignore-flags --one-hand -o dirty.fits
tilealg-radio image sky.uvfits --size 32 --scale 10arcmin --accuracy 0.01 --robust 0 --iterations 20 --threshold 50mJy \
    --gain 0.2 -o clean.fits
tilealg-radio image sky.uvfits --size 32 --scale 10arcmin --accuracy 0.01 --threshold 4sigma --major-gain 0.5 \
    --mask clean-model.fits --box 15,15,19,19 -o masked.fits

# The viewer runs until it is stopped. A build may lack it.
view() {
    rm -f address && mkfifo address
    tilealg view "$@" > address 2> said &
    if read -r _ < address; then kill $! && wait $!; else grep 'built without the map viewer' said; fi
}
view image.tif --bands 4,3,2 --gamma 2 --port 0 --base-map 'http://127.0.0.1/{z}/{x}/{y}.png'
echo '{"type": "Polygon", "coordinates": [[[3, 36.14], [3.01, 36.14], [3, 36.15], [3, 36.14]]]}' > outline.geojson
view ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --mask 'red > 0' --reduce median --zones outline.geojson \
    --ramp diverging --range -1,1 --center 0.2 -o median.tif
