<?xml version="1.0"?>
<opencv_storage><old type_id="opencv-haar-classifier">
<size>12 14</size>
<stages>
<_><trees>
<_><_><feature><rects><_>1 1 10 6 -1.</_><_>1 4 10 3 2.</_><_>0 0 0 0 0.</_></rects><tilted>0</tilted></feature>
<threshold>0.01</threshold><left_node>1</left_node><right_val>-0.8</right_val></_>
<_><feature><rects><_>5 2 4 4 -1.</_><_>5 2 4 2 2.</_></rects><tilted>1</tilted></feature>
<threshold>-0.02</threshold><left_val>-0.3</left_val><right_val>0.9</right_val></_></_>
</trees><stage_threshold>0</stage_threshold><parent>-1</parent><next>-1</next></_>
<_><trees>
<_><_><feature><rects><_>0 6 12 8 -1.</_><_>4 6 4 8 3.</_></rects><tilted>0</tilted></feature>
<threshold>0.05</threshold><left_val>-1</left_val><right_val>1</right_val></_></_>
</trees><stage_threshold>0.5</stage_threshold><parent>0</parent><next>-1</next></_>
</stages>
</old></opencv_storage>
