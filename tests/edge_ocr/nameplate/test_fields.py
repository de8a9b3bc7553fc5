"""Made-up plates, laid out as text. Two spaces part the lines of a row, as a detector would."""

import json
import math
import random
import re
from dataclasses import asdict

import numpy as np
import pytest

from calibration.geometry import box_quad, grow
from edge_ocr.nameplate import asset_codes
from edge_ocr.nameplate.barcodes import Barcode
from edge_ocr.nameplate.fields import read_nameplate
from edge_ocr.nameplate.plate import joined
from edge_ocr.results import Line, corners_of, quad_of
from edge_ocr.simulation import grammar
from edge_ocr.simulation.dice import Dice

CODE, OTHER_CODE = "1130001000000123456788", "3230001000000000000014"
EVERYWHERE = box_quad(-5000, -5000, 5000, 5000)


def lines_of(plate, degrees=0, confidence=0.98):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn = np.array([(cos, sin), (-sin, cos)])
    lines = []
    for row, text in enumerate(plate.splitlines()):
        for found in re.finditer(r"\S+(?: \S+)*", text):
            quad = box_quad(12 * found.start(), 34 * row, 12 * found.end(), 34 * row + 20)
            lines.append(Line(found[0], confidence, corners_of(quad @ turn)))
    return lines


def fields_of(plate, barcodes=(), doubt=None, outline=EVERYWHERE, **layout):
    codes = [Barcode(text, box_quad(0, 0, 50, 20)) for text in barcodes]
    return read_nameplate(lines_of(plate, **layout), codes, lambda number: doubt, outline).fields


def texts(fields):
    return {name: field.text for name, field in fields.items()}


PLATES = {
    "state grid": (
        f"""
        国家电网 STATE GRID           CPA 2020E123-33
        DTZY341-Z型三相四线费控智能电能表
        3×220/380V  3×0.25－0.5（60）A  50Hz  有功B级 无功2级
        400imp/kWh  400imp/kvarh   GB/T 17215.321—2021
        No.{CODE}
        宁波东海岸仪表股份有限公司   2022年     服务热线 95598
        """,
        "manufacturer=宁波东海岸仪表股份有限公司;model=DTZY341-Z;voltage=3×220/380V;current=3×0.25-0.5(60)A;"
        f"frequency=50Hz;accuracy_class=B;constant=400imp/kWh;standard=GB/T 17215.321-2021;asset_code={CODE};"
        "year=2022",
    ),
    "chinese disc": (
        """
        10000 1000 100 10 1 0.1   kW·h
        DD862-4型 单相电度表   ②
        220V   10(40)A   50Hz   360r/kW·h
        沪制 00000123 号    GB/T15283-94
        出厂编号  0458812    1998年6月
        上海第五电表厂
        """,
        "manufacturer=上海第五电表厂;model=DD862-4;voltage=220V;current=10(40)A;frequency=50Hz;accuracy_class=2;"
        "constant=360r/kW·h;standard=GB/T15283-94;serial=0458812;year=1998",
    ),
    "german": (
        """
        EMH metering          CE M21 0102
        Drehstromzähler       DE-17-MI003-PTB012
        Typ: eHZ-KW8E2A5L0EQ2P
        3 x 230/400 V   0,25-5(60) A   50 Hz   Kl. A
        RL = 10 000 Imp./kWh    -25°C...+55°C   IP51
        Eigentum der Stadtwerke Neustadt GmbH
        1 EMH00 1234 5678     Baujahr 2021
        """,
        "manufacturer=EMH metering;model=eHZ-KW8E2A5L0EQ2P;voltage=3 x 230/400 V;current=0,25-5(60) A;"
        "frequency=50 Hz;accuracy_class=A;constant=10 000 Imp./kWh;serial=1 EMH00 1234 5678;year=2021",
    ),
    "swiss": (
        """
        Landis+Gyr                 No. 96 123 456
        ZMD405CT44.2407            2014
        3x58/100...240/415V   1(10)A   50Hz
        Cl. 0.5S   IEC 62053-22    R = 10000 imp/kWh
        """,
        "manufacturer=Landis+Gyr;model=ZMD405CT44.2407;voltage=3x58/100...240/415V;current=1(10)A;"
        "frequency=50Hz;accuracy_class=0.5S;constant=10000 imp/kWh;serial=96 123 456;year=2014;"
        "standard=IEC 62053-22",
    ),
    "indian": (
        """
        AC 1 Ph 2 Wire Static Energy Meter
        Type: SPEM 01   Class 1.0   IS:13779
        240V, 5-30A, 50Hz, 3200 Imp/kWh
        P.O. No. 4500123987 Dt. 12.03.2016
        Sr. No. AB1234567      Mfg. 06/2018
        Warranty upto 05/2023    CM/L-8765432
        Property of Southern Power Distribution Co. Ltd.
        Mfd. by: Veltron Meters Pvt. Ltd.
        """,
        "manufacturer=Veltron Meters Pvt. Ltd.;model=SPEM 01;voltage=240V;current=5-30A;frequency=50Hz;"
        "accuracy_class=1.0;constant=3200 Imp/kWh;serial=AB1234567;year=2018;standard=IS:13779",
    ),
    "russian": (
        """
        Меркурий 230 ART-01
        3×230/400 В   5(60) А   50 Гц   Класс 1
        1000 имп/(кВт·ч)    ГОСТ 31819.21-2012
        № 41234567    2020 г.
        ООО «НПК Инкотекс»
        """,
        "manufacturer=ООО «НПК Инкотекс»;model=Меркурий 230 ART-01;voltage=3×230/400 В;current=5(60) А;"
        "frequency=50 Гц;accuracy_class=1;constant=1000 имп/(кВт·ч);serial=41234567;year=2020;"
        "standard=ГОСТ 31819.21-2012",
    ),
    "ansi": (
        """
        Itron    WATTHOUR METER
        CL200 240V 3W   TYPE C1S   30TA   1.0Kh
        FM2S  60Hz   ANSI C12.20   FCC ID: SK9C1A-3
        62 118 407
        """,
        "manufacturer=Itron;model=C1S;voltage=240V;current=CL200;frequency=60Hz;constant=1.0Kh;"
        "serial=62 118 407;standard=ANSI C12.20",
    ),
    "brazilian": (
        """
        NANSEN S.A.
        Modelo M1A-T   Classe 2   NBR 8377
        120 V   15(100) A   60 Hz   Kd 1,8 Wh/r
        Nº 3344556    Ano 2009
        """,
        "manufacturer=NANSEN S.A.;model=M1A-T;voltage=120 V;current=15(100) A;frequency=60 Hz;"
        "accuracy_class=2;constant=1,8 Wh/r;serial=3344556;year=2009;standard=NBR 8377",
    ),
    "chinese transformer": (
        """
        电力变压器
        产品型号   S11-M-630/10             标准代号   GB1094.1-2013
        额定容量   630 kVA                  额定频率   50  Hz
        额定电压   10000±2×2.5%/400  V      联结组标号  Dyn11
        额定电流   36.4/909.3  A            短路阻抗   4.5 %
        绝缘水平   LI75 AC35                总重       2010 kg
        出厂序号   B190417                  制造年月   2019年4月
        江苏长河变压器有限公司
        """,
        "manufacturer=江苏长河变压器有限公司;model=S11-M-630/10;voltage=10000±2×2.5%/400 V;"
        "current=36.4/909.3 A;frequency=50 Hz;serial=B190417;year=2019;standard=GB1094.1-2013",
    ),
    "transformer table": (
        """
        NORDTRAFO GmbH
        Type                  DOTE 400/20
        Serial No.            T-08/44172
        Year of manufacture   2008
        Rated power kVA       400
        Rated voltage kV      20/0.4
        Rated current A       11.5/577
        Frequency Hz          50
        Insulation class      A
        Test voltage          50 kV
        Total mass kg         1980
        Type of cooling       ONAN
        Order No.             77120045
        """,
        "manufacturer=NORDTRAFO GmbH;model=DOTE 400/20;serial=T-08/44172;year=2008;voltage=20/0.4 kV;"
        "current=11.5/577 A;frequency=50 Hz",
    ),
    "current transformer": (
        """
        LZZBJ9-10型电流互感器
        电流比 200/5A    准确级 0.2S    额定输出 15VA
        50Hz    编号 170233    2017.03
        """,
        "model=LZZBJ9-10;current=200/5A;accuracy_class=0.2S;frequency=50Hz;serial=170233;year=2017",
    ),
    "captions above": (
        """
        MODEL            SERIAL NUMBER        VOLTS
        PX-4400B         K2291877             480

        Tel. 0123 4567890   www.example.com
        """,
        "model=PX-4400B;serial=K2291877;voltage=480",
    ),
}


@pytest.mark.parametrize("degrees", [0, -12, 25])
@pytest.mark.parametrize("name", PLATES)
def test_plates_of_many_lands_give_their_fields_and_no_others(name, degrees):
    plate, expected = PLATES[name]
    assert texts(fields_of(plate, degrees=degrees)) == dict(pair.split("=") for pair in expected.split(";"))


@pytest.mark.parametrize(
    ("printed", "name", "parsed"),
    [
        ("220V", "voltage", {"volts": 220, "phases": 1}),
        ("120/240V", "voltage", {"volts": 240, "phases": 1}),
        ("3×220/380V", "voltage", {"volts": 220, "phases": 3, "wires": 4}),
        ("3x220V/380V", "voltage", {"volts": 220, "phases": 3, "wires": 4}),
        ("3x400/230V", "voltage", {"volts": 230, "phases": 3, "wires": 4}),
        ("3*57,7/100 V", "voltage", {"volts": 57.7, "phases": 3, "wires": 4}),
        ("3×100V", "voltage", {"volts": 100, "phases": 3, "wires": 3}),
        ("3×58/100…240/415V", "voltage", {"volts": 240, "phases": 3, "wires": 4}),
        ("3 Phase 4 Wire   240V", "voltage", {"volts": 240, "phases": 3, "wires": 4}),
        ("Voltage 10/0.4kV", "voltage", {"volts": 10000, "phases": 1}),
        ("220V5(60)A50Hz", "voltage", {"volts": 220, "phases": 1}),
        ("220V5(60)A50Hz", "current", {"basic_amperes": 5, "max_amperes": 60}),
        ("3×1.5(6)A", "current", {"basic_amperes": 1.5, "max_amperes": 6}),
        ("0.25-0.5(60)A", "current", {"basic_amperes": 5, "max_amperes": 60}),
        ("0.015-0.075(6)A", "current", {"basic_amperes": 1.5, "max_amperes": 6}),
        ("0,25-5(100)A", "current", {"basic_amperes": 5, "max_amperes": 100}),
        ("0,01-1(6)A", "current", {"basic_amperes": 1, "max_amperes": 6}),
        ("Ib 10A Imax 60A", "current", {"basic_amperes": 10, "max_amperes": 60}),
        ("S(6O)A", "current", {"basic_amperes": 5, "max_amperes": 60}),
        ("CL 200  TA 30", "current", {"basic_amperes": 30, "max_amperes": 200}),
        ("Kh 7.2", "constant", {"per_kwh": 138.889}),
        ("1.600 imp/kWh", "constant", {"per_kwh": 1600}),
        ("B=10000 imp/kWh   A=500 imp/kWh", "constant", {"per_kwh": 500}),
        ("12001mp/kWh", "constant", {"per_kwh": 1200}),
        ("3200\nimp/kWh", "constant", {"per_kwh": 3200}),
        ("3200 imp/\n  kWh", "constant", {"per_kwh": 3200}),
        ("5t60)A", "current", {"basic_amperes": 5, "max_amperes": 60}),
        ("50     Hz", "frequency", {"hertz": 50}),
        ("5OHz", "frequency", {"hertz": 50}),
        ("No 25212345-1996", "year", {"year": 1996}),
    ],
)
def test_values_are_parsed(printed, name, parsed):
    assert fields_of(printed)[name].parsed == parsed


@pytest.mark.parametrize(
    "decoy",
    [
        "10000 1000 100 10 1 0.1",
        "浙制00000261号",
        "CE M21 0122",
        "CPA 2020E123-33",
        "Tel: +86 571 88881234",
        "Part No. 12345678",
        "Warranty upto JUN 2026",
        "MAC 001122334455",
        "4kV   IP54   RS485   L1 L2 L3",
        "Protection class 2",
        "60(5)A",
        "CL10",
        "7t33)A",
        "1000\nkWh",
        "3200\n\n\nimp/kWh",
        "31819 21-2012",
    ],
)
def test_decoys_give_no_field(decoy):
    assert texts(fields_of(decoy)) == {}


@pytest.mark.parametrize(
    ("plate", "barcodes", "text", "reason"),
    [
        ("No. 20457781", [], "20457781", None),
        ("20457781", ["20457781"], "20457781", None),
        ("S/N 2045 7781", ["SN:20457781;V1"], "2045 7781", None),
        ("1 HLY00 1234 5678", ["V1\r\nAA1HLY0012345678\r\n"], "1 HLY00 1234 5678", None),
        ("20457781", [], "20457781", "no_caption"),
        ("Relay No. 20457781", [], "20457781", "no_caption"),
        ("", ["20457781"], "20457781", "unconfirmed"),
        ("No. 20457731", ["20457781"], "20457731", "barcode_differs"),
        ("No. 2045778", ["20457781"], "2045778", "barcode_differs"),
        ("No. 20457781\n\n\nNo. 20457790", [], "20457781", "ambiguous"),
        ("No. 20457781\n\n\nNo. 99310442", ["20457781"], "20457781", "ambiguous"),
        ("No.1130001000B00123456788", [], "1130001000B00123456788", "check_digit"),
        ("S/N\n\n\n\n\n99310442", ["99310442"], "99310442", "no_caption"),
    ],
)
def test_a_serial_number_is_accepted_only_with_proof(plate, barcodes, text, reason):
    serial = fields_of(plate, barcodes)["serial"]
    assert (serial.text, serial.reason, serial.accepted) == (text, reason, reason is None)


def test_what_a_closer_look_doubts_is_not_accepted_unless_a_barcode_agrees():
    plate = f"No. 20457781\n{CODE}"
    assert {field.reason for field in fields_of(plate, doubt="obscured").values()} == {"obscured"}
    assert all(field.accepted for field in fields_of(plate, ["20457781", CODE], "obscured").values())


def test_spacing_does_not_change_the_key_of_a_serial_number():
    keys = {fields_of(plate)["serial"].parsed["key"] for plate in ("No.2017-0932150", "№ 2017 0932150")}
    assert keys == {"20170932150"}


def test_an_asset_code_gives_the_bus_address():
    for fields in (fields_of(CODE), fields_of("", [CODE]), fields_of("11300 01 0000001234567 88")):
        assert fields["asset_code"].accepted
        assert fields["asset_code"].parsed["address"] == "000012345678"
        assert "serial" not in fields


def test_no_asset_code_with_one_wrong_or_missing_digit_is_accepted():
    for place in range(len(CODE)):
        for digit in {"", *"0123456789"} - {CODE[place]}:
            misread = CODE[:place] + digit + CODE[place + 1 :]
            assert not any(field.accepted for field in fields_of(f"No.{misread}").values()), misread


def test_the_barcode_corrects_a_misread_asset_code():
    assert texts(fields_of(CODE.replace("56", "58"), [CODE])) == {"asset_code": CODE}


def test_the_code_of_a_plug_in_module_is_not_the_meters():
    module = "113005400000098765432" + asset_codes.check_digit("113005400000098765432")
    assert fields_of(module, [module])["asset_code"].reason == "not_a_meter_code"
    both = fields_of(f"{module}\n\n{CODE}", [module])["asset_code"]
    assert (both.text, both.accepted) == (CODE, True)


def test_two_meters_codes_on_one_plate_are_not_accepted():
    assert fields_of(f"{CODE}\n\n{OTHER_CODE}", [CODE])["asset_code"].reason == "ambiguous"


def test_print_outside_the_outline_yields_to_print_inside_and_is_never_accepted():
    outline, neighbour = box_quad(0, 0, 200, 200), " " * 30 + "No. 20457790"
    assert fields_of(neighbour, ["20457790"], outline=outline)["serial"].reason == "outside_meter"
    own = fields_of(f"No. 20457781\n{neighbour}", outline=outline)["serial"]
    assert (own.text, own.accepted) == ("20457781", True)


def test_an_unusual_rating_needs_a_surer_read():
    assert fields_of("5(60)A", confidence=0.7)["current"].accepted
    assert fields_of("5(68)A", confidence=0.7)["current"].reason == "low_confidence"


def test_any_text_gives_plain_data_and_no_exception():
    chance = random.Random(1)
    pieces = re.findall(r"\d+|[^\W\d]+|.", " ".join(plate for plate, _ in PLATES.values()))
    pieces = [*sorted(set(pieces)), *"0()/-.,x|İß²٣①  \n\n"] + [" "] * 60
    for _ in range(1500):
        plate = "".join(chance.choices(pieces, k=chance.randint(1, 30)))
        for field in fields_of(plate, [plate[:20]]).values():
            assert field.text.strip()
            json.dumps(asdict(field), allow_nan=False)


def test_the_asset_codes_that_the_renderer_prints_are_valid():
    assert all(asset_codes.is_valid(grammar.asset_code(Dice(seed))) for seed in range(20))


@pytest.mark.parametrize(
    ("read", "name", "meant"),
    [
        ("GB/T I7215.321-2008", "standard", "GB/T 17215.321-2008"),
        ("GB/T17215 3212008", "standard", "GB/T17215.321-2008"),
        ("Seriennurmer: 1092", "serial", "1092"),
        ("宁波东海岸仪表有服责任公司", "manufacturer", "宁波东海岸仪表有限责任公司"),
    ],
)
def test_a_known_form_survives_a_misread_character(read, name, meant):
    assert texts(fields_of(read)) == {name: meant}


def test_the_end_of_a_company_name_is_not_accepted():
    assert fields_of("电子股份有限公司")["manufacturer"].reason == "cut_off"


def test_lines_take_the_spelling_of_their_fields_and_keep_what_was_seen():
    lines = lines_of(f"220V 5OHz 1EC62053-21 ②\nNo. 20457731\n{CODE[:-2]}O8\nCurrent A   16")
    codes = [Barcode(text, box_quad(0, 0, 50, 20)) for text in ("20457781", CODE)]
    (line,) = read_nameplate(lines, codes, lambda number: None, EVERYWHERE).respelled.values()
    assert (line.text, line.seen) == ("220V 50Hz IEC62053-21 ②", lines[0].text)


@pytest.mark.parametrize("degrees", [0, 20])
def test_the_parts_of_a_printed_line_are_joined_and_columns_are_not(degrees):
    parts = [
        Line(part.text, 0.5 if part.text == "V" else 0.9, corners_of(grow(quad_of(part.quad), 0.4, 0)))
        for part in lines_of("3 x  400  V        50 Hz\nnext row", degrees)
    ]
    whole = {line.text: line for line in joined(parts)}
    assert set(whole) == {"3 x 400 V", "50 Hz", "next row"}
    assert whole["3 x 400 V"].confidence == 0.5
    assert whole["3 x 400 V"].quad[:2] == (parts[0].quad[0], parts[2].quad[1])
