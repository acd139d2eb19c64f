"""The place look-up: the right place or none, and suggestions that can be sent back."""

from zoneinfo import ZoneInfo

import pytest

from helpers.resources import DATA
from helpers.weather.places import find_place, is_japanese, read_table, split_words, suggest

SPELLINGS = {
    (
        "Tokyo",
        "JP.40",
    ): "tokyo| TOKYO. |Ｔｏｋｙｏ|Tōkyō|Tokyo, Japan|東京|東京都|とうきょう|東京 (Tokyo)",
    ("Kyoto", "JP.22"): "京都|京都府京都市|Kyoto-shi|京都駅|金閣寺",
    ("Osaka", "JP.32"): "Osaka Castle Park|大阪城公園|大阪府大阪市|大阪市北区|Osaka, Kansai",
    ("Sapporo", "JP.12"): "札幌駅|ｻｯﾎﾟﾛ|北海道|札幌市中央区|Sapporo, Hokkaido, Japan",
    ("Shibuya", "JP.40"): "Shibuya, Tokyo|東京都渋谷区|Shibuya-ku|東京都渋谷区道玄坂1-2",
    ("Minato", "JP.40"): "東京都港区|Minato, Tokyo",
    ("Nara", "JP.28"): "Nara|奈良|奈良公園",
    ("Naha", "JP.47"): "Okinawa|沖縄|沖縄県那覇市",
    ("Yokkaichi", "JP.23"): "四日市|四日市市",
    ("Fuchu", "JP.11"): "広島県府中市",
    ("Kochi", "JP.20"): "Kochi|高知",
    ("Kochi", "IN.13"): "Kochi, India",
    ("Paris", "FR.11"): "Paris|Paris France|フランスのパリ|Eiffel Tower, Paris",
    ("Paris", "US.TX"): "Paris, Texas|Paris TX, USA",
    ("London", "GB.ENG"): "London|London, UK|ロンドン|Heathrow Airport",
    ("London", "CA.08"): "London, Ontario|London, Canada",
    ("New York", "US.NY"): "New York|NYC|New York City|New York, NY|ニューヨーク",
    ("San Francisco", "US.CA"): "San Francisco, CA|downtown San Francisco",
    ("Washington, D.C.", "US.DC"): "Washington, D.C.|Washington DC, USA|Washington",
    ("St. John's", "CA.05"): "St. John's|Saint John’s|st johns",
    ("Honolulu", "US.HI"): "Hawaii|ハワイ|Honolulu, Hawaii",
    ("São Paulo", "BR.27"): "Sao Paulo|サンパウロ",
    ("Venice", "IT.20"): "Venezia|ヴェネツィア|ベネチア",
    ("Mumbai", "IN.16"): "Bombay",
    ("Reading", "GB.ENG"): "Reading",
    ("Split", "HR.15"): "Split",
    ("Date", "JP.08"): "Date",
}
# An ending is part of the name. A ward outside Tokyo leads to its city.
ENDINGS = {
    ("Yokohama", "JP.19"): "金沢区|Kanazawa-ku|Kanazawa Ward|Kanazawa-ku, Yokohama|横浜の緑区",
    ("Osaka", "JP.32"): "福島区|Fukushima-ku|Fukushima Ward, Osaka|Kita-ku, Osaka|Osaka-fu",
    ("Sapporo", "JP.12"): "白石区|Shiroishi-ku|Chuo-ku, Sapporo|city of Sapporo",
    ("Shizuoka", "JP.37"): "清水区|Shimizu-ku",
    ("Sendai", "JP.24"): "若林区|Miyagi Prefecture",
    ("Kanazawa", "JP.15"): "金沢|金沢市|Kanazawa City|Kanazawa-shi|Ishikawa-ken",
    ("Fukushima", "JP.12"): "福島町|Fukushima-cho|Fukushima Town",
    ("Kusatsu", "JP.10"): "草津町|Kusatsu-machi|Kusatsu Town",
    ("Kusatsu", "JP.35"): "草津市|Kusatsu-shi",
    ("Nakano", "JP.26"): "中野市|Nakano-shi",
    ("Nakano", "JP.40"): "中野区|Nakano-ku|Nakano City",
    ("Ota", "JP.10"): "太田市|Ota-shi",
    ("Ibaraki", "JP.32"): "茨木市|Ibaraki City",
    ("Koya", "JP.43"): "高野町",
    ("Shiroi", "JP.04"): "Shiroi-shi",
    ("Shiroishi", "JP.24"): "Shiroishi|Shiroishi-shi",
    ("Kita", "JP.40"): "北区|Kita-ku",
    ("Boulder City", "US.NV"): "Boulder City",
    ("Oxford", "GB.ENG"): "Oxford City",
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (text, place)
        for place, texts in [*SPELLINGS.items(), *ENDINGS.items()]
        for text in texts.split("|")
    ],
)
def test_finds(text, expected):
    place = find_place(text)
    assert place and (place.name, place.region) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        " ?! ",
        "\ud800",
        "Atlantis",
        "アトランティス",
        "大寿城公園",
        "Sapporro",
        "Tokyo" * 100_000,
    ]
    + ["Paris, Idaho", "Tokyo, France", "New London", "Windsor Castle", "Lincoln Park", "中央公園"]
    + ["Japan", "USA", "Mexico", "Ontario", "Washington State", "九州", "東"]
    + ["Tokyo and Osaka", "Kyoto, Tokyo", "東京と大阪", "札幌市と東京都港区"]
    + ["奈良区", "Nara-ku", "Osaka Town", "大阪村", "宮城市", "Mie-shi", "Shibuya-shi", "横浜州"]
    + ["緑区", "Midori-ku", "Asahi Ward", "金沢区, 石川県", "Victoria State"],
    ids=lambda text: ascii(text[:20]),
)
def test_finds_nothing_rather_than_the_wrong_place(text):
    assert find_place(text) is None
    assert all(find_place(name) for name in suggest(text))


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Sapporro", ["Sapporo"]),
        ("Sapporro, Japan", ["Sapporo"]),
        ("Londn", ["London", "London, Canada"]),
        ("札晃", ["札幌"]),
        ("大寿城公園", ["大阪"]),
        ("サンフランシスゴ", ["サンフランシスコ"]),
        ("Japan", ["Tokyo", "Yokohama", "Osaka"]),
        ("フランス", ["パリ", "マルセイユ", "リヨン"]),
        ("九州", ["福岡"]),
        ("Paris, Idaho", ["Boise"]),
        ("Tokyo and Osaka", ["Tokyo", "Osaka"]),
    ],
)
def test_suggests(text, first):
    assert suggest(text)[: len(first)] == first


def test_every_prefecture_leads_to_a_city_in_it():
    rows = [row.split("\t") for row in read_table("regions.tsv") if row.startswith("JP.")]
    assert len(rows) == 47
    for code, name, name_ja, *_ in rows:
        for text in name, f"{name} Prefecture", name_ja, name_ja.removesuffix("県"):
            assert find_place(text).region == code, text


def test_tokyos_wards_are_in_tokyo():
    wards = (
        "千代田 中央 港 新宿 文京 台東 墨田 江東 品川 目黒 大田 世田谷 渋谷 中野 杉並 豊島 北 荒川"
    )
    for ward in f"{wards} 板橋 練馬 足立 葛飾 江戸川".split():
        place = find_place(f"{ward}区")
        assert place.region == "JP.40", ward
        assert abs(place.latitude - 35.7) < 0.2 and abs(place.longitude - 139.7) < 0.25, ward


@pytest.mark.parametrize(
    ("name", "name_ja"),
    [("Kobe", "神戸"), ("Yokohama", "横浜"), ("Guangzhou", "広州"), ("Taipei", "台北")],
)
def test_japanese_names_use_japanese_characters(name, name_ja):
    assert find_place(name).name_ja == name_ja
    assert find_place(name_ja).name == name


def test_the_tables_are_small_and_sound():
    assert sum(path.stat().st_size for path in DATA.glob("*.tsv")) < 800_000
    for row in read_table("cities.tsv"):
        name, name_ja, *_, zone, keys = row.split("\t")
        assert ZoneInfo(zone)
        assert not name_ja or is_japanese(name_ja), name
        # Fails when split_words has changed and scripts/build_places.py has not been run since.
        for spelling in filter(None, (name, name_ja)):
            assert "".join(split_words(spelling)) in keys.replace("*", "").split()
