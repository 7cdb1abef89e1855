<PAMDataset>
  <GeoTransform>1, 2, 0, 3, 0, -4</GeoTransform>
  <Metadata><MDI key="AREA_OR_POINT">Point</MDI></Metadata>
  <PAMRasterBand band="1">
    <NoDataValue le_hex_equiv="000000E0FFFFEFC7">-3.4E+38</NoDataValue>
    <Scale>0.5</Scale><Offset>-1</Offset><Description>a &amp; b</Description>
  </PAMRasterBand>
</PAMDataset>
