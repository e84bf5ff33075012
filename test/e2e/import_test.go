package e2e

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podline/test/harness"
)

var recordedCases = harness.Root("test", "recordings", "cases", "recording.jsonl.gz")

var releasedExport = harness.Root("test", "release", "testdata", "554a73d", "export.json.gz")

func execute(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite3", path)
	harness.Must(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	harness.Must(t, err)
}

func TestAFailedImportSaysWhatItStored(t *testing.T) {
	t.Parallel()
	for table, isStored := range map[string]bool{"observations": false, "episodes": true} {
		database := filepath.Join(t.TempDir(), "podline.db")
		harness.Run(t, "import", "--db", database, harness.Root("test", "pastes", "r01.txt"))
		execute(t, database, "CREATE TRIGGER broken BEFORE INSERT ON "+table+" BEGIN SELECT raise(FAIL, 'broken'); END")
		said, err := harness.Command(t, "import", "--db", database, releasedExport).CombinedOutput()
		if err == nil || strings.Contains(string(said), "nothing was imported") == isStored {
			t.Errorf("unable to write %s, it ends with %v and says: %s", table, err, said)
		}

		execute(t, database, "DROP TRIGGER broken")
		exported, _ := harness.Command(t, "export", "--db", database, "-n", "released").Output() // it fails if there is nothing
		if bytes.Contains(exported, []byte("crasher")) != isStored {
			t.Errorf("unable to write %s, it stored: %.200s", table, exported)
		}
	}
}

func TestADumpErasesNoOutage(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "podline.db")
	outagesAfter := func(path string) int {
		harness.Run(t, "import", "--db", database, "--cluster", "c", path)
		return len(parse(t, harness.Run(t, "export", "--db", database, "-n", "cases", "service/flapping")).Services[0].Outages)
	}
	recorded := outagesAfter(recordedCases)
	for _, dump := range []string{"objects.yaml", "describe-services.txt"} {
		if left := outagesAfter(filepath.Join(filepath.Dir(recordedCases), dump)); left != recorded || recorded == 0 {
			t.Errorf("of %d outages, %s leaves %d", recorded, dump, left)
		}
	}
}

func TestABackupCanBeStreamed(t *testing.T) {
	t.Parallel()
	volume := t.TempDir()
	database, copied := filepath.Join(volume, "podline.db"), filepath.Join(t.TempDir(), "copy.db")
	harness.Run(t, "import", "--db", database, releasedExport)
	harness.Must(t, os.WriteFile(copied, harness.Run(t, "backup", "--db", database, "-"), 0o600))

	export := func(path string) []byte { return harness.Run(t, "export", "--db", path, "-n", "released") }
	if !bytes.Equal(export(copied), export(database)) {
		t.Error("the copy differs")
	}
	if left, _ := filepath.Glob(filepath.Join(volume, ".*")); len(left) > 0 {
		t.Errorf("it leaves %v behind", left)
	}
}
