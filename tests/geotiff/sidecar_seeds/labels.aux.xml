<PAMDataset><Metadata domain="RPC"><MDI key="LINE_OFF">3</MDI></Metadata><PAMRasterBand band="1">
<Metadata domain="IMAGERY"><MDI key="FWHM_UM">0.1</MDI></Metadata>
<CategoryNames><Category/><Category>water</Category></CategoryNames>
<ColorTable><Entry c1="1" c2="2" c3="3" c4="0"/></ColorTable>
<GDALRasterAttributeTable Row0Min="0" BinSize="1" tableType="thematic">
<FieldDefn index="0"><Name>Class</Name><Type>2</Type><Usage>2</Usage></FieldDefn>
<Row index="0"><F>water</F></Row></GDALRasterAttributeTable></PAMRasterBand></PAMDataset>
