"""The words that say what a value is. A space or point in one matches any spacing, or none."""

import re
from collections.abc import Iterable, Iterator

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from edge_ocr.nameplate.letters import plain

BARE_NUMBER = "number"
"""The kind of "No.", which marks a serial number unless the word before it says otherwise."""

OTHER = "other"
"""The kind of captions whose values look like fields and are not."""

_SHORTEST_MISREAD, _LETTERS_A_SLIP = 9, 7

_CAPTIONS = {
    "manufacturer": """
        manufacturer, manufactured by, mfd by, mfg by, made by, make, maker, hersteller, fabricant,
        fabricante, fabricado por, costruttore, producent, výrobce, tillverkare, valmistaja, üretici,
        изготовитель, производитель, 制造商, 制造厂, 制造厂家, 制造单位, 生产厂家, 生产商, 生产企业
    """,
    "model": """
        type, typ, model, model no, model number, model name, type no, meter type, mod, modell, modèle,
        modelo, modello, tipo, tip, tipe, tyyppi, malli, kiểu, тип, модель, 型号, 产品型号, 规格型号, 形名
    """,
    "serial": """
        serial, serial no, serial nr, serial number, ser no, ser nr, sr no, sl no, si no, s no,
        s/n, s/no, sn,
        meter no, meter number, meter sr no, meter sl no, meter serial no, mfg no, works no, maker's no,
        serie, série no, no de série, no serie, número de serie, numéro de série, no seri, seri no,
        seriennummer, serien nr, fabr nr, fabrik nr, fabriknummer, f nr, zählernummer, zähler nr, matricola,
        matr, nr fabr, nr fabryczny, nr seryjny, výr č, serienummer, tillv nr, sarjanumero, valmistusnumero,
        valmistenumero, valm nro, số sx, sx, зав no, заводской номер, серийный номер,
        出厂编号, 出厂序号, 出厂号, 产品编号, 制造编号, 序列号, 编号, 表号, 製造番号
    """,
    BARE_NUMBER: "no, nr, nro, n°, nno",
    "asset_code": "asset no, asset code, asset number, 资产编号, 资产号, 资产编码, 局编号, 条码号",
    "voltage": """
        voltage, rated voltage, ref voltage, volts, un, ur, spannung, nennspannung, bemessungsspannung,
        tension, tensione, tensão, napięcie, spänning, jännite, käyttöjännite, liitäntäjännite,
        nimellisjännite, напряжение, 电压, 额定电压, 参比电压, 电压比, 额定电压比
    """,
    "current": """
        current, rated current, amps, amperes, ib, strom, nennstrom, bemessungsstrom, courant, corriente,
        corrente, intensidad, prąd, märkström, virta, nimellisvirta, käyntivirta, ток,
        电流, 额定电流, 基本电流, 电流比, 额定电流比
    """,
    "frequency": """
        frequency, rated frequency, freq, frequenz, fréquence, frecuencia, frequenza, taajuus, частота,
        频率, 额定频率
    """,
    "accuracy_class": """
        class, cl, accuracy, accuracy class, acc class, class index, ci, kl, ki, klasse, classe,
        clase, klasa, kelas, cấp, cấp chính xác, ccx, класс, класс точности, кл т,
        等级, 准确级, 准确度, 准确度等级, 精度, 精度等级
    """,
    "year": """
        year, year of manufacture, year of mfg, mfg, mfd, mfg date, mfg year, date, date of manufacture,
        manufactured, baujahr, bj, année, año, anno, rok, rok produkcji, år, vuosi, valmistusvuosi, năm sx,
        год, год выпуска, 制造年月, 制造日期, 生产日期, 出厂日期, 制造年份, 日期
    """,
    OTHER: """
        tel, telephone, fax, hotline, toll free, mac, imei, iccid, ean, fcc id, server id, public key,
        order no, p o no, po no, part no, p/n, cat no, art nr, item no, lot no, batch no, drawing no,
        seal no, contract no, tender no, approval no, certificate no, patent no, license no, licence no,
        consumer no, account no, warranty, warranty upto, warranty up to, warranty until, guarantee,
        valid until, expiry date, property of, eigentum, eigentum der, propiedad de, propriété de,
        test voltage, impulse voltage, insulation level, insulation class, ins class, protection class,
        protective class, temperature class, impedance voltage, no load current, no load, short time current,
        cooling type, type of cooling, oil type, type approval, firmware, version,
        电话, 热线, 传真, 邮编, 户号, 证书编号, 许可证编号, 合同编号, 图号, 有效期, 绝缘水平, 绝缘等级,
        防护等级, 耐热等级, 阻抗电压, 试验电压, 空载电流
    """,
}


def _squeezed(caption: str) -> str:
    return re.sub(r"[\s.]", "", plain(caption).lower())


def _any_of(captions: Iterable[str]) -> re.Pattern[str]:
    spellings = [plain(caption).lower() for caption in sorted(captions, key=len, reverse=True)]
    # Chinese captions are spaced out to fill their column.
    chinese = (" ?".join(spelling) for spelling in spellings if spelling[0] > "\u2e80")
    others = (r"[\s.]*".join(map(re.escape, one.split())) for one in spellings if one[0] <= "\u2e80")
    return re.compile(rf"(?<![a-z])(?:{'|'.join(others)})(?![a-z])|{'|'.join(chinese)}")


_LISTED = {caption.strip(): kind for kind, text in _CAPTIONS.items() for caption in text.split(",")}
_KINDS = {_squeezed(caption): kind for caption, kind in _LISTED.items()}
_ANY = _any_of(_LISTED)
_LONG_WORDS = [word for word in map(_squeezed, _LISTED) if len(word) >= _SHORTEST_MISREAD and word.isascii()]
_LONG_WORD = re.compile(rf"[a-z]{{{_SHORTEST_MISREAD},}}")


def _misread_captions(text: str) -> Iterator[tuple[str, int, int]]:
    """A long word is still known with a letter wrong."""
    for found in _LONG_WORD.finditer(text):
        slips = len(found[0]) // _LETTERS_A_SLIP
        if near := process.extractOne(found[0], _LONG_WORDS, scorer=Levenshtein.distance, score_cutoff=slips):
            yield _KINDS[near[0]], *found.span()


def find_captions(text: str) -> list[tuple[str, int, int]]:
    """The kind, start and end of each caption in plain text."""
    captions: list[tuple[str, int, int]] = []
    for found in _ANY.finditer(text.lower()):
        before = text[: found.start()]
        opens_a_model = captions and captions[-1][0] == "model" and not before[captions[-1][2] :].strip(" :.")
        # Letters in a code, as in "KVA-SN-3" or "Type SN2000", caption nothing.
        if not (re.search(r"[A-Za-z0-9]-$", before) or (opens_a_model and len(found[0]) == 2)):
            captions.append((_KINDS[_squeezed(found[0])], *found.span()))
    misread = [
        (kind, start, end)
        for kind, start, end in _misread_captions(text.lower())
        if all(end <= other[1] or other[2] <= start for other in captions)
    ]
    return sorted(captions + misread, key=lambda caption: caption[1])
