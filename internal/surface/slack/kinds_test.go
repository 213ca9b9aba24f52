package slack

import (
	"go/constant"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	slackapi "github.com/slack-go/slack"
	"github.com/tidwall/gjson"
	"golang.org/x/tools/go/packages"

	"parley/internal/domain/chat"
)

// constants gives the values of slack-go's string constants whose type or name begins with one of some words.
func constants(t *testing.T, library *types.Package, starts ...string) (values []string) {
	for _, start := range starts {
		before := len(values)
		for _, name := range library.Scope().Names() {
			c, ok := library.Scope().Lookup(name).(*types.Const)
			if !ok || c.Val().Kind() != constant.String {
				continue
			}
			if strings.HasPrefix(name, start) || strings.HasSuffix(c.Type().String(), "."+start) {
				values = append(values, constant.StringVal(c.Val()))
			}
		}
		if len(values) == before {
			t.Errorf("slack-go has no constants for %s", start)
		}
	}
	return values
}

func TestSLACK5EveryKindInTheLibraryIsAccountedFor(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedTypes}, "github.com/slack-go/slack")
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("cannot load slack-go", err)
	}
	library := loaded[0].Types

	for _, kind := range constants(t, library, "MessageBlockType", "MessageElementType", "RichTextElementType",
		"RichTextSectionElementType", "TableCellType", "DataTableCellType", "OptType", "MultiOptType") {
		var r reading
		r.part(gjson.Parse(`{"type":"` + kind + `"}`))
		isNew := len(r.omitted) > 0 && strings.Contains(r.omitted[0].Why, "does not know")
		// The library has two names of its own for what it does not know.
		if isNew != strings.HasSuffix(kind, "unknown") {
			t.Errorf("the kind %s gives %+v", kind, r.omitted)
		}
	}

	// Notices start no turn, and reach the agent as part of a thread's history.
	notices := strings.Fields(`channel_join channel_leave channel_topic channel_purpose channel_name channel_archive
		channel_unarchive channel_posting_permissions group_join group_leave group_topic group_purpose group_name
		group_archive group_unarchive pinned_item unpinned_item ekm_access_denied assistant_app_thread
		reply_broadcast file_comment file_mention`)
	for _, subtype := range constants(t, library, "MsgSubType") {
		if got := kind(&message{Subtype: subtype}); (got == chat.System) != slices.Contains(notices, subtype) {
			t.Errorf("the subtype %s is read as %s", subtype, got)
		}
	}
}

func jsonNames[T any]() (names []string) {
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

func TestSLACK5EveryFieldOfAnAttachmentIsAccountedFor(t *testing.T) {
	// These say nothing to people, or only decorate.
	unread := strings.Fields(`id callback_id author_id mrkdwn_in color hide_color author_icon service_icon footer_icon
		image_bytes image_height image_width`)
	read := jsonNames[attachment]()
	for _, name := range jsonNames[slackapi.Attachment]() {
		if slices.Contains(read, name) == slices.Contains(unread, name) {
			t.Errorf("the field %s must be either read or listed here", name)
		}
	}
}
