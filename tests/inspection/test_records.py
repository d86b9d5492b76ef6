from insulator_yolo.inspection.records import Box, Place, Result, Shot


def test_the_threshold_drops_weak_strings_defects_and_findings_with_their_pictures():
    weak, sure = Box("broken", [0, 0, 9, 9], 0.49, 1), Box("broken", [20, 0, 29, 9], 0.5, 2)
    result = Result("a.mp4", shots=[Shot(0.0, Place(), strings=[sure, weak], defects=[sure, weak])])
    kept = result.finding(0.0, sure)
    result.findings = [kept, result.finding(0.0, weak), result.finding(1.0, weak)]
    for finding in result.findings:
        result.pictures |= {finding.id: b"crop", finding.view: b"whole"}

    result.drop_below(0.5)

    assert result.shots == [Shot(0.0, Place(), strings=[sure], defects=[sure])]
    assert result.findings == [kept]
    assert result.pictures == {kept.id: b"crop", kept.view: b"whole"}
