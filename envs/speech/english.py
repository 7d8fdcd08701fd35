"""Common English words of two to six letters, for the text tasks."""

WORDS = """
am an as at be by do go he hi if in is it me my no of oh on or ox so to up us we

act add age air and ant arm art ask bad bag bat bed bee big box boy bus cap car cat cow cry cup cut day
dig dog dry ear eat egg end eye fan far fig fin fit fix fly fog fox fun gap gas get gum hat hen hot ice
ink jam jar jet job joy key kit law leg lid lip log low man map mix mud net new nut oak oil old owl pan
pen pet pie pig pot rat red rib row rug run sea sit six sky sun tax tea ten top toy van war wax web wet
win yes zip zoo

able acid aqua arch area army aunt away axis axle baby back bake ball band bank barn bath bean bear bell
belt bend best bike bird bite blow blue boat body boil bold bone book boot bowl bulb burn bush busy buzz
cage cake call calm camp card care cart case cash cave chin chip city clap clay clip club coal coat code
coin cold comb cook cool copy cord corn cost cozy crab crew crop crow cube cure dark dash date dawn deal
deep deer desk dice dirt dish dive dock doll door dove down doze draw drop drum duck dusk dust duty each
earn east easy echo edge envy epic even exam exit face fact fair fall farm fast fear feed feel fern film
find fire fish five fizz flag flat flow foam fold food foot fork four free frog fuel full fuzz game gate
gaze gift girl give glad glow glue goal goat gold golf good gown grab gray grin grow gulf hair half hall
hand hard harp hawk haze head heat help herb hero hide high hill hint hive hold hole home hook hope horn
hour huge hunt hymn icon idea idle inch iron item jade jail jazz jeep join joke jump junk jury just keen
keep kick kind king kiss kite kiwi knee knit knot lace lady lake lamb lamp land last late lawn lazy leaf
left lend life lift lime line lion list load loaf lock long look loud love luck lynx mail main make many
mask maze meal meat melt menu mild milk mind mint mist moon moss moth move much mule myth nail name navy
near neat neck nest news next nice nine noon nose note oath obey odor okay once only open oval oven over
pack page pain pair palm park path peak pear pick pile pine pink pipe plan play plum poem pond pony pool
port pull pump pure push quay quip quit quiz race raft rail rain read real rest rice rich ride ring ripe
rise road rock roof room root rope rose ruby rule rush safe sail salt sand save seal seat seed ship shoe
shop show sick side sign silk sing size skin slow snow soap sock sofa soft soil song soup star stem step
stop swan swim tail take talk tall tank tape task taxi team tent test text thin tide tile time tiny toad
tool town tree trip true tube tune turn twig twin type ugly undo unit upon urge used vase vast verb very
vest view vine void vote wage wait wake walk wall warm wash wave waxy weak wear week well west whip wide
wife wild wind wing wire wise wish wolf wood wool word work worm wrap yard yarn yawn year yell yoga yolk
zeal zero zinc zone zoom

about actor apple arrow badge beach berry black blaze board brain bread brick brush cabin candy chair
chalk child clock cloud crown dance dozen dream drink eagle earth eight enjoy equal extra fairy fence
field flame floor frost fruit ghost giant glass grape grass green happy heart honey horse house image
ivory jelly jewel judge juice knife laugh lemon light lunch magic maple mixer money mouse music night
noise north ocean olive onion orbit paint paper peach piano pizza plant queen quick quiet radio river
robot round seven sheep shell sixty sleep smile snake spoon stone storm sugar table tiger toast train
uncle under voice wagon watch water whale wheel world young zebra

animal answer autumn banana basket bottle branch breeze bridge bucket butter button camera candle carpet
castle cheese cherry circle coffee cotton desert dinner doctor dragon eleven engine expert family farmer
finger flower forest friend frozen galaxy garden ginger guitar hammer helmet insect island jacket jungle
kettle kitten ladder letter liquid lizard market meadow mirror monkey mother needle number object orange
oxygen parrot pencil pepper pillow planet pocket puzzle rabbit ribbon rocket saddle school shadow silver
spider spring square summer ticket tomato tunnel turtle valley violin walnut window winter yellow zipper
"""
