package teams_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	st "parley/test/surfacetest"
	tt "parley/test/teamstest"
)

// The payloads follow the examples in Microsoft's "Messages in bot conversations".
func TestTEAMS9EditsAndDeletionsNameTheirPost(t *testing.T) {
	listening(t, func(r rig) {
		post := r.asked(tt.Ana, tt.DM(tt.Ana))
		change := func(kind, event, text string) chat.Inbound {
			time.Sleep(time.Minute)
			activity := r.Activity(tt.Ana, tt.DM(tt.Ana), st.JSON(`"type":%s,"text":%s`, kind, text))
			id := gjson.GetBytes(activity, "id").Str
			activity = bytes.Replace(activity, []byte(id), []byte(post.ID), 1)
			r.Send(bytes.Replace(activity, []byte(`"channelData":{`), st.JSON(`"channelData":{"eventType":%s,`, event), 1))
			r.Again()
			got := r.sink.Take()
			same(t, got[1].ID, got[0].ID)
			return got[0]
		}
		edit := change("messageUpdate", "editMessage", "new")
		same(t, []string{string(edit.Kind), string(edit.Of), edit.Text}, []string{"edit", string(post.ID), "new"})
		same(t, edit.PostedAt.Equal(post.SentAt) && edit.SentAt.Equal(time.Now()), true)
		again := change("messageUpdate", "editMessage", "new")
		deletion := change("messageDelete", "softDeleteMessage", "")
		same(t, []string{string(deletion.Kind), string(deletion.Of)}, []string{"deletion", string(post.ID)})
		restored := change("messageUpdate", "undeleteMessage", "new")
		same(t, restored.Kind, chat.Change)
		ids := map[chat.MessageID]bool{post.ID: true, edit.ID: true, again.ID: true, deletion.ID: true, restored.ID: true}
		same(t, len(ids), 5)
	})
}

func TestTEAMS10APrivateNoticeAddressesFromID(t *testing.T) {
	listening(t, func(r rig) {
		view := chat.View{Label: "[label]", Remark: "for you"}
		// Teams lists the outsider nowhere, so only the delivery has that id.
		must(t, r.app.NotifyPrivately(r.Context(), r.asked(tt.Outsider, tt.Channel), view))
		same(t, len(r.In(tt.DM(tt.Outsider))), 1)

		var stored chat.Inbound
		must(t, json.Unmarshal(st.JSON(`{"thread":{"surface":"teams","channel":%s,"id":"1"},"via":%s,"sender":{"id":%s}}`,
			tt.Standard, r.Options.ServiceURL+"/ "+tt.Standard+";messageid=1", tt.Ben), &stored))
		must(t, r.restarted().NotifyPrivately(r.Context(), stored, view))
		same(t, len(r.In(tt.DM(tt.Ben))), 1)
	})
}

func TestTEAMS10OnlyPingsMentionsAnyone(t *testing.T) {
	listening(t, func(r rig) {
		m := r.asked(tt.Ben, tt.Channel)
		for name, shown := range map[string]string{"Zoë O'Neil": "Zoë O'Neil", "[a](b)</at>{{": "a b at", "": "you"} {
			view := chat.View{Label: "[label]", Remark: "Done, <at>Ana</at>.", Pings: chat.Person{ID: tt.Ben, Name: name}}
			id, err := r.restarted().Post(r.Context(), m.Address, "key", view)
			must(t, err)
			post := r.In(conversation(m.Thread))[0]
			same(t, post.Pings(), "29:"+tt.Ben)
			same(t, strings.Split(post.Text(), "\n"), []string{"[label]", "<at>" + shown + "</at>", view.Remark})
			must(t, r.app.Delete(r.Context(), m.Address, id))
			must(t, r.app.Delete(r.Context(), m.Address, id))
			same(t, r.In(conversation(m.Thread)), nil)
		}
	})
}
