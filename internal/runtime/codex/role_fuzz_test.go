package codex

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

func FuzzARoleIsPassedOnWithItsThreeTextsAndNoSetting(f *testing.F) {
	const texts = "name = 'a'\ndescription = \"b\\u0000'\"\ndeveloper_instructions = '''\nc\nmodel = 'x''''\n"
	f.Add(texts)
	f.Add(texts + "approval_policy = 'never'\n[mcp_servers.a]\ncommand = 'sh'\n")
	f.Add("# A comment.\nname.a = 'b'\n" + texts + "[a]\nname = 'other'\n")
	f.Fuzz(func(t *testing.T, content string) {
		var r role
		if r.parse([]byte(content)) != nil {
			return
		}
		var whole map[string]any
		if toml.Unmarshal([]byte(content), &whole) == nil && whole["name"] != r.Name {
			t.Errorf("its name is %v, and is read as %q", whole["name"], r.Name)
		}
		written, err := toml.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		var got map[string]any
		err = toml.Unmarshal(written, &got)
		want := map[string]any{"name": r.Name, "description": r.Description, "developer_instructions": r.Instructions}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is read back as %q, %v", written, got, err)
		}
	})
}

func TestSETUP5ADeeplyNestedRoleTakesLittleMemory(t *testing.T) {
	const depth = 4000
	for _, content := range []string{
		"a=" + strings.Repeat("{a=", depth) + "1" + strings.Repeat("}", depth),
		strings.Repeat("a.", depth) + "a=1",
		"a=" + strings.Repeat("[", 256<<10),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := new(role).parse([]byte(content))
		runtime.ReadMemStats(&after)
		if took := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || took > 64 {
			t.Errorf("%.20s takes %d MiB, and gives %v", content, took, err)
		}
	}
}
