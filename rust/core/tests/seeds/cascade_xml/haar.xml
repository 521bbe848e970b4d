<?xml version="1.0"?>
<!-- Stumps and a tree, on upright, tilted, large and fractional features. -->
<opencv_storage><cascade>
<stageType>BOOST</stageType><featureType>HAAR</featureType>
<height>20</height><width>24</width>
<featureParams><maxCatCount>0</maxCatCount></featureParams>
<stages>
<_><stageThreshold>-0.5</stageThreshold><weakClassifiers>
<_><internalNodes>0 -1 0 0.004</internalNodes><leafValues>0.8 -0.7</leafValues></_>
<_><internalNodes>0 -1 1 -0.002</internalNodes><leafValues>-0.6 0.5</leafValues></_>
</weakClassifiers></_>
<_><stageThreshold>0.1</stageThreshold><weakClassifiers>
<_><internalNodes>1 2 2 0.01 0 -1 3 0 -2 -3 1 0.003</internalNodes><leafValues>0.9 -0.4 -0.8 0.3</leafValues></_>
<_><internalNodes>0 -1 4 0.001</internalNodes><leafValues>0.25 -0.25</leafValues></_>
</weakClassifiers></_>
</stages>
<features>
<_><rects><_>2 2 8 6 -1.</_><_>2 5 8 3 2.</_></rects></_>
<_><rects><_>10 2 6 4 -1.</_><_>10 2 3 4 2.</_></rects><tilted>1</tilted></_>
<_><rects><_>0 0 24 20 -1.</_><_>0 0 12 10 2.</_><_>12 10 12 10 2.</_></rects></_>
<_><rects><_>4 8 9 9 -1.</_><_>7 11 3 3 9.</_></rects><tilted>0</tilted></_>
<_><rects><_>12 4 6 8 -0.5</_><_>12 4 2 8 1.5</_></rects></_>
</features>
</cascade></opencv_storage>
