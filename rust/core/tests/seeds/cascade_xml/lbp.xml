<?xml version="1.0"?>
<opencv_storage><cascade>
<stageType>BOOST</stageType><featureType>LBP</featureType>
<height>18</height><width>18</width>
<featureParams><maxCatCount>256</maxCatCount></featureParams>
<stages>
<_><stageThreshold>-0.2</stageThreshold><weakClassifiers>
<_><internalNodes>0 -1 0 -19088744 1985229328 -1 252645135 0 -1431655766 65535 -2147483648</internalNodes><leafValues>0.7 -0.6</leafValues></_>
<_><internalNodes>0 -1 1 858993459 -16711936 7 -99 1431655765 -65536 123456789 -3</internalNodes><leafValues>-0.5 0.55</leafValues></_>
</weakClassifiers></_>
<_><stageThreshold>0</stageThreshold><weakClassifiers>
<_><internalNodes>1 0 2 -1 0 -1 0 16777215 -256 5 -6 -1 -2 0 305419896 -1 0 -77 2147483647 9 -10 11</internalNodes><leafValues>0.4 -0.9 0.2</leafValues></_>
</weakClassifiers></_>
</stages>
<features>
<_><rect>0 0 6 6</rect></_>
<_><rect>3 9 2 3</rect></_>
<_><rect>15 1 1 4</rect></_>
</features>
</cascade></opencv_storage>
