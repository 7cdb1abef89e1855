"""A bucket of MinIO for a test, which GDAL fills and reads."""
import os
from unittest import mock

from osgeo import gdal

from mock_server import offline_environment
from real_servers import MINIO_KEY, MINIO_REGION, MINIO_SECRET, minio

ROOT = "/vsis3/bucket/"


def start(case, build, home, host="127.0.0.1"):
    """Until the test ends, s3://bucket is that of a new store."""
    endpoint = case.enterContext(minio(build, home, "bucket", host))
    case.enterContext(mock.patch.dict(os.environ, offline_environment(
        home, AWS_ACCESS_KEY_ID=MINIO_KEY, AWS_SECRET_ACCESS_KEY=MINIO_SECRET, AWS_REGION=MINIO_REGION,
        AWS_S3_ENDPOINT=endpoint.removeprefix("http://"), AWS_HTTPS="NO", AWS_VIRTUAL_HOSTING="FALSE"), True))
    gdal.VSICurlClearCache()


def put(key, contents):
    file = gdal.VSIFOpenL(ROOT + key, "wb")
    gdal.VSIFWriteL(contents, 1, len(contents), file)
    gdal.VSIFCloseL(file)


def get(key):
    file = gdal.VSIFOpenL(ROOT + key, "rb")
    contents = bytes(gdal.VSIFReadL(1, gdal.VSIStatL(ROOT + key).size, file))
    gdal.VSIFCloseL(file)
    return contents


def result(name):
    """The bytes of NAME.vrt and of all in the folder NAME, by key."""
    gdal.VSICurlClearCache()
    return {key: get(key) for key in [f"{name}.vrt", *(f"{name}/{part}" for part in gdal.ReadDir(ROOT + name))]}


def delete(keys):
    for key in keys:
        gdal.Unlink(ROOT + key)


def cells(key):
    gdal.VSICurlClearCache()
    return gdal.Open(ROOT + key).ReadAsArray()
