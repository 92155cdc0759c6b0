import pytest

A, B = "https://a.example/", "https://b.example/"
TABLE = f'name,url,title,owner,tags,every\nphysics,{A},Département,"Müller, Anna","x, y",Weekly\nlaw,{B},,,,0 3 * * *\n'


def add(folder, tmp_path, data):
    (path := tmp_path / "list.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    return folder.command("add", path)


@pytest.mark.parametrize(
    "data",
    [
        TABLE,
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace("\n", "\r").encode("cp1252"),
        TABLE.replace(",", "\t").replace("\t ", ", ").encode("utf-16"),
        "sep=;\nOur sites;;\n\n" + TABLE.replace(",", ";").replace("; ", ", ") + ";;;;;\n",
        TABLE.replace("name,url", "Site Name, Web address ").replace("Weekly", "every 1w"),
        TABLE.replace("Weekly\n", "Weekly,\n").replace("*\n", "*,\n"),
        TABLE.replace(A, f'"=HYPERLINK(""{A}"",""a"")"'),
        TABLE + "#old,https://c.example/,,,,\n",
    ],
)
def test_a_table_as_people_save_it(folder, tmp_path, data):
    assert add(folder, tmp_path, data).status == 0
    assert [(s.name, s.url, s.title, s.owner, s.tags, s.schedule) for s in folder.sites.sites()] == [
        ("law", B, None, None, (), "0 3 * * *"),
        ("physics", A, "Département", "Müller, Anna", ("x", "y"), "every 1w"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n\n  b.example  \n{A}\n",
        f"# URLs\n{A}  # physics\n{B}",
        "a.example\n# website\nb.example\n",
        f"sites.csv\nURL\n{A}\n{B}\n",
        f"name,url\n物理 1,{A}\n化学 1,{B}\n",
    ],
)
def test_a_plain_list(folder, tmp_path, text):
    assert add(folder, tmp_path, text).status == 0
    assert {site.name: site.url for site in folder.sites.sites()} == {"a.example": A, "b.example": B}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f"url,owner,rights\n{A},Board,CC0\n{B},Müller, Anna,\n", "line 3 has more cells"),
        (f'url,title,tags\n{A},"Open,x\n{B},Law,y\n', "quotation mark"),
        (f"url,title\n{A},One\n{A},Two\n", 'line 3: line 2 gives this site another "title"'),
        (f"name,url\nlaw,{A}\nlaw,{B}\n", 'line 3: the name "law" is already given'),
        (f"name,url\nLab (1),{A}one/\nLab 1,{A}two/\n", 'line 3: the name "lab-1" is taken'),
        (f"url,every\n{A},1d\n{B},7\n", "line 3: every must be an interval"),
        (f"url,title\n{A},\x1b[1mBold\n", "line 2: title must be text without control characters"),
        (f"url,link\n{A},{B}\n", "mean the same"),
        (f"url,title\n{A},One\n,Two\n", "line 3: it has no URL"),
        ("a.example\nURL\nb.example\n", 'line 2: "URL" is not a URL'),
        (f"{A},Physics\n", "one URL on each line"),
        ("url\n", "names no site"),
    ],
)
def test_what_is_in_doubt_is_refused_whole(folder, tmp_path, text, told):
    result = add(folder, tmp_path, text)
    assert (result.status, folder.path.exists()) == (2, False)
    assert told in result.err


def test_rows_with_one_name_are_one_site(folder, tmp_path):
    add(folder, tmp_path, f"name,url,owner\nLaw School,{A}law/,\nLaw School,{A}clinic/,Dean\n")
    assert [(site.name, site.title, site.owner) for site in folder.sites.sites()] == [
        ("law-school", "Law School", "Dean")
    ]
    assert folder.sites.settings("law-school")["seeds"] == (f"{A}law/", f"{A}clinic/")
