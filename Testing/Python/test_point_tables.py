"""Tables of points come back as they came, with only their coordinates changed."""

import codecs
import csv
import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk  # noqa: N813

pytestmark = pytest.mark.usefixtures("native_folder")

FCSV = (
    "# Markups fiducial file version = 5.6\n{}"
    "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
)
LABELS = ["#1", "// two", '5" deep', '"quoted"', "a,b;c\td", "two\nlines", "007", "1.5", "Größe 点", "% nan"]


def shift(by=(1, 2, 3), spacing=(2, 4, 8), origin=(100, 200, 300)):
    """A transform file as elastix writes it, which knows only the fixed grid."""
    count = len(by)
    keys = {
        "Transform": ['"TranslationTransform"'],
        "FixedImageDimension": [count],
        "TransformParameters": by,
        "Size": [64] * count,
        "Spacing": spacing[:count],
        "Origin": origin[:count],
        "UseDirectionCosines": ['"true"'],
    }
    Path("t.txt").write_text("".join(f"({key} {' '.join(map(str, row))})\n" for key, row in keys.items()))
    return "t.txt"


def itk_shift(by=(1, 2, 3)):
    """ITK's files are in mm, and know no grid."""
    sitk.WriteTransform(sitk.TranslationTransform(len(by), by), "t.tfm")
    return "t.tfm"


def run(data, name="p.csv", output=None, transform=None, more=()):
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    output = Path("out", output or name)
    output.unlink(missing_ok=True)
    done = subprocess.run(
        ["warpix", "transform", transform or itk_shift(), "--points", name, "-o", output, *more],
        capture_output=True,
        text=True,
        errors="replace",
    )
    done.said = done.stdout + done.stderr
    done.data = output.read_bytes() if output.exists() else None
    return done


def mapped(*arguments, **keywords):
    done = run(*arguments, **keywords)
    assert done.returncode == 0, done.said
    return done.data.decode()


def filled(form, *numbers):
    """Each @ takes a number in turn."""
    return form.replace("@", "{}").format(*numbers)


@pytest.mark.parametrize(
    "form",
    [
        "label,x,y,z\r\napex,@,@,@\r\n\r\n,,,\r\ncarina,@,@,@",
        'In x, y and z\nPatient,12\n\n# by hand\n"id";"X";"Y";"Z"\n1;"@";"@";"@"\n# a;b\n2; @ ;@;@;\n',
        "sep=|\nx|y|z|note\n@|@|@|a,b\n@|@|@|\n",
        "name\tpos x\tpos y\tpos z\rleft apex\t@\t@\t@\r\t@\t@\t@\r",
        "x,y,z,w\n@,@,@,1\nNA,NA,NA,2\n,,,3\n#N/A,#N/A,#N/A,4\n# 7,8,9,5\n@,@,@,6\nMade on 2024-01-02\n",
        "x,y,z\n@,@,@\nx,y,z\n@,@,@\n",
        "id,x,y,z\n5,,,\nindex,,,\nRAS,,,\n6,@,@,@\n7,@,@,@\n",
        "name x y z\n#1 @ @ @\n# 7 8 9\n#b @ @ @\n",
        "#,x,y,z\n1,@,@,@\n2,@,@,@\n",
        "0,1,2\n@,@,@\n@,@,@\n",
        ",0,1,2\n0,@,@,@\n1,@,@,@\n",
        '"","V1","V2","V3"\n"1",@,@,@\n"2",@,@,@\n',
        '"x" "y" "z" "name"\n"7" @ @ @ "a \\"b\\", c"\n"9" @ @ @ NA\n',
        "x\ty\tz\n1\t@\t@\t@\n2\t@\t@\t@\n",
        "# x y z\n@,@,@\n@,@,@\n",
        "#1,@,@,@\nInf,@,@,@\n",
        " ,Area,XM,YM,ZM\n1,20,@,@,@\n2,30,@,@,@\n",
        "label,l,p,s,defined\nF-1,@,@,@,1\nF-2,@,@,@,1\n",
        "point\n2\n@ @ @ // apex\nleft lobe @ @ @\n",
    ],
)
def test_only_the_coordinates_change(form):
    assert mapped(filled(form, 1.5, -2, 3, 4, 5.25, 6)) == filled(form, 2.5, 0, 6, 5, 7.25, 9)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("z,y,x\n0.1234567890123456,2,3", "z,y,x\n3.1234567890123457,4,4"),
        ("x;y;z\n12,5;-3,25;1.040", "x;y;z\n13,5;-1,25;1043"),
        ("x;y;z\n1\u00a0234,5;1.234.567;\u22121", "x;y;z\n1235,5;1234569;2"),
        ("x;y;z\n1'234.5;2;3", "x;y;z\n1235.5;4;6"),
        ("x;y;z\n1,125;2;3", "x;y;z\n2,125;4;6"),
        ("x;y;z\n1.125;2.250;3.000", "x;y;z\n2.125;4.25;6"),
        ("x\ty\tz\n1,1250\t2\t3", "x\ty\tz\n2,1250\t4\t6"),
        ('x,y,z\n"1,234.5","2,000",3', 'x,y,z\n"1235.5","2002",6'),
        ('x,y,z\n"1,5",2,3', 'x,y,z\n"2,5",4,6'),
        ("X (RAS),Y (RAS),Z (RAS)\n1,20,30", "X (RAS),Y (RAS),Z (RAS)\n0,18,33"),
        ("label,r,a,s\nF,10,20,30", "label,r,a,s\nF,9,18,33"),
        ("# Coordinate system: RAS\nx,y,z\n10,20,30", "# Coordinate system: RAS\nx,y,z\n9,18,33"),
        ("x,y,z,size,unit\n1,2,3,4,cm", "x,y,z,size,unit\n2,4,6,4,cm"),
        ("Xum,Yum,Zum\n1,0,0", "Xum,Yum,Zum\n1001,2000,3000"),
        ("KRAS,x,y,z\n1,10,20,30", "KRAS,x,y,z\n1,11,22,33"),
        ("x_nm,y (cm),z [m]\n0.5,1,1", "x_nm,y (cm),z [m]\n1000000.5,1.2,1.003"),
        ("x,y,z\nµm,µm,µm\n12.5,0,1", "x,y,z\nµm,µm,µm\n1012.5,2000,3001"),
        (
            "Position X,Position Y,Position Z,Unit\n1,0,0,um",
            "Position X,Position Y,Position Z,Unit\n1001,2000,3000,um",
        ),
    ],
)
def test_numbers_mean_what_their_locale_and_titles_say(given, wanted):
    assert mapped(given) == wanted


def test_rows_without_coordinates_keep_their_numbers_and_notes_have_none():
    table = "label,x,y\n,right,back\na,,\nb,1,2\nSecond day\nc,NA,NA\nd,3,4\nThe end,,\n"
    wanted = "point\n4\nnan nan\n2 3\nnan nan\n4 5\n"
    assert mapped(table, output="q.txt", transform=itk_shift((1, 1))) == wanted


def test_a_time_has_its_unit():
    table, transform = "x,y,z,t (ms)\n0,0,0,500", Path(shift((1, 2, 3, 4), [1] * 4, [0] * 4))
    assert mapped(table, transform=transform).endswith("1,2,3,504")
    transform.write_text(transform.read_text() + '(ImageCoordinates "Stated")\n')
    assert mapped(table, transform=transform).endswith("1,2,3,4500")


def test_a_decimal_comma_is_quoted_between_commas():
    assert mapped('x,y\n"1,5",2\n', transform=itk_shift((1, 0.5))) == 'x,y\n"2,5","2,5"\n'


def test_whole_numbers_take_the_decimal_mark_of_other_columns():
    assert mapped("x;y;w\n1;2;0,5\n", transform=itk_shift((0.5, 0))) == "x;y;w\n1,5;2;0,5\n"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "utf-16-be"), (b"", "cp1252")],
)
def test_the_encoding_stays(mark, encoding):
    form = "Name\tCentroid X µm\tCentroid Y µm\r\nGröße\t@\t@\r\n"
    given = mark + filled(form, "10,5", 20).encode(encoding)
    assert run(given, "p.txt", transform=itk_shift((1, 2))).data == mark + filled(
        form, "1010,5", 2020
    ).encode(encoding)
    point = json.loads(mapped(given, "p.txt", "q.mrk.json", "t.tfm"))["markups"][0]["controlPoints"][0]
    assert (point["label"], point["position"]) == ("Größe", pytest.approx([1.0105, 2.02, 0]))


@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}, {"quoting": csv.QUOTE_ALL}]
)
@pytest.mark.parametrize("index", [False, True])
def test_pandas_reads_back_any_labels_and_all_digits(style, index):
    points = np.random.default_rng(1).normal(0, 100, (len(LABELS), 3))
    frame = pd.DataFrame({"label": LABELS} | dict(zip("xyz", points.T, strict=True)))
    text = mapped(frame.to_csv(index=index, **style))
    back = pd.read_csv(io.StringIO(text), float_precision="round_trip", **style)
    assert list(back["label"]) == LABELS
    assert (back[["x", "y", "z"]].to_numpy() == np.add(points, (1, 2, 3))).all()


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("Centroid X px,y_px,z (voxels)\n0.5,1,2", "Centroid X mm,y_mm,z (mm)\n102,206,319"),
        ("i j k\n0.5 1 2", "x_mm y_mm z_mm\n102 206 319"),
        ("index,axis-0,axis-1,axis-2\n0,2,1,0.5", "index,z (mm),y (mm),x (mm)\n0,319,206,102"),
        ("label,centroid-0,centroid-1,centroid-2\n7,2,1,0.5", "label,z (mm),y (mm),x (mm)\n7,319,206,102"),
        (" ,X,Y,Slice\n1,1,4,3", " ,X,Y,z (mm)\n1,102,206,319"),
        ("index\nx,y,z\n0.5,1,2", "point\nx,y,z\n102,206,319"),
        ("x,y,z\npx,px,px\n0.5,1,2", "x,y,z\nmm,mm,mm\n102,206,319"),
        ("# Units: pixels\nx,y,z\n0.5,1,2", "# Units: mm\nx,y,z\n102,206,319"),
        ("1\n0.5 1 2 apex", "point\n1\n102 206 319 apex"),
    ],
)
def test_voxels_become_world_coordinates_where_the_target_grid_is_unknown(given, wanted):
    grid = sitk.Image((4, 4, 4), sitk.sitkUInt8)
    grid.SetSpacing((2, 4, 8))
    grid.SetOrigin((100, 200, 300))
    sitk.WriteImage(grid, "grid.mha")
    assert "--like" in run(given).said
    assert mapped(given, more=["--like", "grid.mha"]) == wanted
    assert mapped(wanted, output="q.txt", more=["--inverse"]) == "point\n1\n101 204 316\n"


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("i,j,k\n103,208,323", "i,j,k\n1,1.5,2.5"),
        ("axis-0,axis-1,axis-2\n323,208,103", "axis-0,axis-1,axis-2\n2.5,1.5,1"),
        (" ,X,Y,Slice\n1,103,208,324", " ,X,Y,Slice\n1,2,6,3.5"),
    ],
)
def test_voxels_stay_voxels_of_the_target_grid(given, wanted):
    sitk.WriteImage(sitk.Image((4, 4, 4), sitk.sitkUInt8), "moving.mha")
    assert mapped(given, transform=shift(), more=["--inverse", "--like", "moving.mha"]) == wanted


def test_only_transformix_rounds_voxels():
    assert mapped("index\n1\n0.5 1.25 2\n", "p.txt", transform=shift()) == "point\n1\n102 207 319\n"
    Path("p.csv").write_text("i,j,k\n0.5,1.25,2\n")
    for name in ("p.txt", "p.csv"):
        subprocess.run(
            ["transformix", "-tp", "t.txt", "-def", name, "-out", "out"], check=True, capture_output=True
        )
        assert (
            "OutputPoint = [ 103.000000 206.000000 319.000000 ]" in Path("out/outputpoints.txt").read_text()
        )


def test_fijis_micrometres_are_not_taken_for_millimetres():
    grid = sitk.Image((512, 512), sitk.sitkUInt8)
    grid.SetSpacing((0.0005, 0.0005))
    sitk.WriteImage(grid, "grid.mha")
    done = run(" ,X,Y\n1,100.5,200\n", transform=itk_shift((0, 0)), more=["--like", "grid.mha"])
    assert (done.returncode, done.data) == (1, None)
    assert "X (µm)" in done.said


def test_the_ending_chooses_the_format():
    table = '# day 1\nname;x;y;z;w\n"a,""b""";1,5;2;3;0,5\n=c;4;5;6;\n'
    assert (
        mapped(table, output="q.TSV")
        == '# day 1\nname\tx\ty\tz\tw\n"a,""b"""\t2,5\t4\t6\t0,5\n=c\t5\t7\t9\t\n'
    )
    assert mapped(table, output="q.txt") == "point\n2\n2.5 4 6\n5 7 9\n"
    assert "POINTS 2 double\n2.5 4 6\n5 7 9\n" in mapped(table, output="q.vtk")
    fcsv = mapped(table, output="q.fcsv")
    assert fcsv.startswith("# Markups fiducial file version")
    rows = list(csv.reader(fcsv.splitlines()[3:]))
    assert [[*row[1:4], row[11]] for row in rows] == [["2.5", "4", "6", 'a,"b"'], ["5", "7", "9", "=c"]]
    assert mapped(fcsv, "p.fcsv", "q.csv") == 'label,x,y,z\n"a,""b""",3.5,6,9\n\'=c,6,9,12\n'
    assert mapped('"x" "y" "z"\n"a b" 1 2 3\n', "p.txt", "q.csv") == ',"x","y","z"\n"a b",2,4,6\n'
    assert mapped("point\n1\n1 2 3\n", "p.txt", "q.csv") == "x,y,z\n2,4,6\n"
    assert "names no format of points" in run(table, output="q.pts").said
    for name in ("q.nii.gz", "q.xlsx", "q.json", "q.stl"):
        done = run(table, output=name)
        assert (done.returncode, done.data) == (1, None)


@pytest.mark.parametrize(
    ("space", "wanted"), [("LPS", "11,22"), ("RAS", "9,18"), ("0", "9,18"), ("", "9,18")]
)
def test_slicers_fcsv_keeps_its_space(space, wanted):
    form = FCSV.format(space and f"# CoordinateSystem = {space}\n") + '1,@,@,0,0,0,1,1,1,0,"F,1",,,2,0\n'
    assert mapped(filled(form, "10,20", 30), "p.fcsv") == filled(form, wanted, 33)


def test_slicers_json_keeps_all_but_its_positions():
    def markups(position):
        points = [
            {"label": "a", "position": position},
            {"position": [0, 0, 0], "positionStatus": "undefined"},
        ]
        return {
            "markups": [{"type": "Curve", "coordinateSystem": "RAS", "controlPoints": points, "locked": True}]
        }

    given = json.dumps(markups([10, 20, 30]))
    assert json.loads(mapped(given, "p.mrk.json")) == markups([9, 18, 33])
    assert mapped(given, "p.mrk.json", "q.csv") == "label,x,y,z\na,-9,-18,33\n,nan,nan,nan\n"
    for damaged in (given[:-9], "[" * 100_000, json.dumps(markups([1, "2"]))):
        done = run(damaged, "p.mrk.json")
        assert (done.returncode, "p.mrk.json" in done.said) == (1, True)


def test_a_mesh_in_ras_stays_in_ras():
    form = "# vtk DataFile Version 4.2\nSlicer. SPACE=RAS\nASCII\nDATASET POLYDATA\nPOINTS 1 float\n@\n"
    assert mapped(filled(form, "10 20 30"), "p.vtk") == filled(form, "9 18 33")
    assert mapped(filled(form, "10 20 30"), "p.vtk", "q.csv") == "x,y,z\n-9,-18,33\n"
    subprocess.run(
        ["transformix", "-tp", shift(), "-def", "p.vtk", "-out", "out"], check=True, capture_output=True
    )
    assert Path("out/outputpoints.vtk").read_text() == filled(form, "9 18 33")


def test_registration_keeps_the_fractions_of_a_table_and_rounds_a_list():
    grid = sitk.GetImageFromArray(np.random.default_rng(1).random((16, 16), "f4"))
    grid.SetSpacing((2, 2))
    sitk.WriteImage(grid, "image.mha")
    Path("keys.txt").write_text(
        '(Registration "MultiMetricMultiResolutionRegistration")\n(Transform "TranslationTransform")\n'
        '(Metric "AdvancedMeanSquares" "CorrespondingPointsEuclideanDistanceMetric")\n(Metric0Weight 0)\n'
        '(Optimizer "StandardGradientDescent")\n(ImageSampler "Full")\n(NumberOfResolutions 1)\n'
        '(MaximumNumberOfIterations 1)\n(SP_a 1e-9)\n(WriteResultImage "false")\n'
    )
    Path("moving.csv").write_text("X (RAS);Y (RAS)\n-8,0;-8\n")
    for text, distance in (("x (px),y (px)\n4.25,4\n", 0.5), ("index\n1\n4.25 4\n", 0)):
        Path("fixed.txt").write_text(text)
        Path("out").mkdir(exist_ok=True)
        command = "elastix -f image.mha -m image.mha -p keys.txt -fp fixed.txt -mp moving.csv -out out"
        subprocess.run(command.split(), check=True, capture_output=True)
        rows = pd.read_csv("out/IterationInfo.0.R0.txt", sep="\t")
        assert rows["2:Metric1"][0] == pytest.approx(distance, abs=1e-5)
