package git

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzLargeFilesHaveSoundIdsAndSizes(f *testing.F) {
	id := strings.Repeat("a", 64)
	blob := "version https://git-lfs.github.com/spec/v1\noid sha256:" + id + "\nsize 3\n"
	f.Add(fmt.Sprintf("%d\n%s\n1\nx\n", len(blob), blob))
	f.Add(`{"operation":"upload","objects":[{"oid":"` + id + `","size":3}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, wanted, _ := readBatch(strings.NewReader(text))
		for _, p := range append(wanted, readPointers(text)...) {
			if len(p.OID) != len(id) || strings.Trim(p.OID, "0123456789abcdef") != "" || p.Size < 0 {
				t.Errorf("got %+v", p)
			}
		}
	})
}

func FuzzAListOfRefsThatIsCutShortIsRefused(f *testing.F) {
	line := strings.Repeat("a", 40) + " refs/heads/main\n"
	f.Add(fmt.Sprintf("%04x%s0000", len(line)+4, line), uint(20))
	f.Fuzz(func(t *testing.T, answer string, cut uint) {
		whole, err := readListing(Repo{}, answer)
		if err != nil {
			return
		}
		for name, id := range whole.refs {
			if !strings.Contains(answer, id+" "+name) {
				t.Errorf("%s at %s is not in the answer", name, id)
			}
		}
		if _, err := readListing(Repo{}, answer[:cut%uint(len(answer))]); err == nil {
			t.Error("a part is taken for the whole")
		}
	})
}
