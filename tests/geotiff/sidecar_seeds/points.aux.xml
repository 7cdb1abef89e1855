<PAMDataset><GCPList Projection="EPSG:4326"><GCP Pixel="0" Line="1" X="4" Y="51" Z="2"/></GCPList></PAMDataset>
