"""Font files that training renders from, by use. `system-packages.txt` installs them.

Look at a new font before listing it: small capitals or symbols in place of letters make labels wrong.
"""

import string

COMMON = """
    LiberationSans-Regular.ttf LiberationSans-Bold.ttf LiberationSansNarrow-Regular.ttf
    LiberationSansNarrow-Bold.ttf NimbusSans-Regular.otf NimbusSans-Bold.otf NimbusSansNarrow-Regular.otf
    NimbusSansNarrow-Bold.otf Roboto-Regular.ttf Roboto-Medium.ttf RobotoCondensed-Regular.ttf
    RobotoCondensed-Bold.ttf RobotoCondensed-Light.ttf OSP-DIN.ttf routed-gothic.ttf
    routed-gothic-narrow.ttf OCRB.otf PTN57F.ttf PTS55F.ttf Inter-Medium.otf OpenSans-Semibold.ttf
    DejaVuSansCondensed.ttf DejaVuSansCondensed-Bold.ttf B612-Regular.otf Play-Regular.ttf
    URWGothic-Book.otf Lato-Regular.ttf Carlito-Regular.ttf LiberationSerif-Regular.ttf
    LiberationSerif-Bold.ttf osifont.ttf RG2014D.ttf
""".split()
"""What most plates are set in."""

UPRIGHT = """
    LiberationMono-Regular.ttf LiberationMono-Bold.ttf NimbusMonoPS-Bold.otf NimbusRoman-Regular.otf
    NimbusRoman-Bold.otf C059-Bold.otf C059-Roman.otf P052-Roman.otf P052-Bold.otf URWBookman-Demi.otf
    URWBookman-Light.otf URWGothic-Demi.otf DejaVuSans.ttf DejaVuSans-Bold.ttf DejaVuSansMono.ttf
    DejaVuSansMono-Bold.ttf DejaVuSerif.ttf DejaVuSerif-Bold.ttf DejaVuSerifCondensed.ttf Roboto-Bold.ttf
    Roboto-Light.ttf RobotoCondensed-Medium.ttf Inter-Regular.otf Inter-Bold.otf Inter-Light.otf
    OpenSans-Regular.ttf OpenSans-Bold.ttf OpenSans-CondBold.ttf OpenSans-CondLight.ttf Lato-Bold.ttf
    Play-Bold.ttf Jura-Bold.otf LeagueSpartan-Medium.otf LeagueSpartan-Bold.otf LeagueMono-Condensed.otf
    LeagueMono-NarrowBold.otf Inconsolata.otf PTN77F.ttf PTM55F.ttf PTS75F.ttf PTF55F.ttf PTF75F.ttf
    Carlito-Bold.ttf B612-Bold.otf B612Mono-Regular.otf routed-gothic-wide.ttf ClearSans-Regular.ttf
    ClearSans-Bold.ttf GilliusADF-Regular.otf GilliusADF-Bold.otf GilliusADFNo2-Cond.otf
    GilliusADFNo2-BoldCond.otf SwitzeraADF-Regular.otf SwitzeraADF-DemiBold.otf SwitzeraADF-Cond.otf
    SwitzeraADF-BoldCond.otf SwitzeraADF-Ext.otf UniversalisADFStd-Regular.otf UniversalisADFStd-Bold.otf
    UniversalisADFStd-Cond.otf UniversalisADFStd-BoldCond.otf TribunADFStd-Cond.otf TribunADFStd-BoldCond.otf
    VeranaSans-Regular.otf VeranaSans-Bold.otf allerta_medium.otf Cabin-Regular.otf Cabin-Bold.otf
    Cantarell-Regular.otf Cantarell-Bold.otf Caladea-Regular.ttf Caladea-Bold.ttf Dosis-Medium.otf
    Dosis-Bold.otf Go-Medium.ttf JetBrainsMono-Medium.ttf Karla-Regular.otf Karla-Bold.otf
    Manrope-Medium.ttf Manrope-ExtraBold.ttf NationalPark-Regular.otf NationalPark-Heavy.otf
    OldStandard-Bold.ttf Quicksand-Medium.ttf Quicksand-Bold.ttf RG2014B.ttf RG2014C.ttf RG2014E.ttf
    RG2014EM.ttf RobotoSlab-Regular.otf RobotoSlab-Bold.otf Sora-Regular.otf Sora-SemiBold.otf
    tiresias_infofont.ttf tiresias_signfont.ttf tiresias_pcfont.ttf Tuffy.ttf Tuffy_Bold.ttf
    Oxygen-Sans.ttf Oxygen-Sans-Bold.ttf Andika-Regular.ttf Yrsa-Medium.ttf LinBiolinum_R.otf
    LinBiolinum_RB.otf LinLibertine_R.otf LinLibertine_RB.otf GemunuLibre-Regular.otf GemunuLibre-Bold.otf
    BMDOHYEON_ttf.ttf
""".split()
"""Plain faces with lining figures, which also serve for counter wheels."""

DISPLAY = """
    LiberationSerif-Italic.ttf LiberationSerif-BoldItalic.ttf LiberationSans-Italic.ttf
    LiberationSans-BoldItalic.ttf LiberationSansNarrow-BoldItalic.ttf NimbusMonoPS-Regular.otf
    C059-BdIta.otf P052-Italic.otf URWBookman-DemiItalic.otf URWGothic-DemiOblique.otf Z003-MediumItalic.otf
    DejaVuSans-ExtraLight.ttf DejaVuSerifCondensed-Bold.ttf Roboto-Black.ttf Roboto-BlackItalic.ttf
    Inter-Black.otf InterDisplay-ExtraBold.otf InterDisplay-BlackItalic.otf Inter-ExtraLight.otf
    OpenSans-ExtraBold.ttf OpenSans-SemiboldItalic.ttf Lato-Black.ttf Lato-Light.ttf Lato-Italic.ttf
    Jura-Regular.otf LeagueSpartan-Black.otf LeagueSpartan-Light.otf LeagueMono-WideBold.otf
    LeagueMono-CondensedExtraBold.otf OCRA.ttf OCRABold.ttf DotGothic16-Regular.ttf PTF76F.ttf PTZ55F.ttf
    routed-gothic-italic.ttf ComicNeue-Regular.otf ComicNeue-Bold.otf AccanthisADFStd-Regular.otf
    AccanthisADFStdNo3-Bold.otf BaskervaldADFStd.otf BaskervaldADFStd-Heavy.otf BaskervaldADFStd-Italic.otf
    GilliusADF-BoldItalic.otf IkariusADFStd-Regular.otf IkariusADFStd-Bold.otf SwitzeraADF-ExtraBold.otf
    SwitzeraADF-BoldExt.otf SwitzeraADF-LightCond.otf TribunADFStd-ExtraBold.otf Verana-Regular.otf
    Verana-Bold.otf allerta_stencil.otf AveriaSansGWF-Bold.ttf Comfortaa-Regular.ttf Comfortaa-Bold.ttf
    DancingScript-Bold.otf Dosis-ExtraBold.otf eurof55.ttf eurof75.ttf GemunuLibre-ExtraBold.otf
    Go-Mono.ttf Go-Mono-Bold.ttf KaushanScript-Regular.otf LeckerliOne-Regular.ttf Lemonada-SemiBold.otf
    LinLibertine_RI.otf LinLibertine_DR.otf lobster.otf LobsterTwo-Regular.otf LobsterTwo-BoldItalic.otf
    OldStandard-Regular.ttf OldStandard-Italic.ttf RG2014F.ttf RobotoSlab-Light.otf Sora-ExtraBold.otf
    SmileySans-Oblique.ttf tiresias_lpfont_bold.ttf tiresias_signfont_bold.ttf Vollkorn-Regular.ttf
    Vollkorn-Bold.ttf Vollkorn-Black.ttf Vollkorn-BoldItalic.ttf YanoneKaffeesatz-Regular.otf
    YanoneKaffeesatz-Bold.otf Yrsa-Bold.ttf 3270-Regular.ttf CherryBomb-Regular.otf
    Dustismo_Roman_Bold.ttf dustismo_bold.ttf Domestic_Manners.ttf PenguinAttack.ttf
    Quattrocento-Regular.otf Junction.otf BMHANNAPro.ttf BMJUA_ttf.ttf BMYEONSUNG_ttf.ttf
    BMEULJIROTTF.ttf okolaksBold.ttf BebasNeue-Bold.otf BebasNeue-Regular.otf
""".split()
"""Heavy, thin, italic, script and technical faces."""

MISLEADING_GLYPHS = {
    "BebasNeue": string.ascii_lowercase + "ßàáäåèéíñòóöü",
    "Junction": string.digits,
    "Vollkorn": string.digits,
    "Lemonada": "~",
    "OSP-DIN": "~",
    "NationalPark": "·",
    "OCRA": "·",
    "Play": "№",
}
"""By the start of the file's name: glyphs that look like another character, and are left out."""

CHINESE = [
    ("NotoSansCJK-Regular.ttc", 2), ("NotoSansCJK-Bold.ttc", 2), ("NotoSerifCJK-Regular.ttc", 2),
    ("NotoSerifCJK-Bold.ttc", 2), ("wqy-zenhei.ttc", 0), ("wqy-zenhei.ttc", 1), ("wqy-microhei.ttc", 0),
    ("uming.ttc", 0), ("ukai.ttc", 0), ("LXGWWenKai-Bold.ttf", 0), ("gbsn00lp.ttf", 0),
    ("SmileySans-Oblique.ttf", 0),
]  # fmt: skip
"""File and face index. Index 2 of the Noto collections has the mainland forms."""
