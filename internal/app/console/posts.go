package console

import (
	"net/http"
	"strings"

	"parley/internal/app/ops"
	"parley/internal/surface/room"
)

// formTarget is where the form that this request asks for is to be sent.
func (v *visit) formTarget() string { return strings.TrimSuffix(v.r.URL.Path, "/form") }

func offerEdit(v *visit) error {
	_, p, err := v.Ops.Rooms.EditablePost(v.ctx, v.by, v.path("room"), v.path("post"))
	if err != nil {
		return err
	}
	return v.tell(http.StatusOK, outcome{Dialog: v.html(editDialog(v.formTarget(), p.Content.V.Text))})
}

func editPost(v *visit) error {
	return v.stay(v.Ops.Rooms.EditPost(v.ctx, v.by, v.path("room"), v.path("post"), v.value("text")))
}

func deletePost(v *visit) error {
	return v.stay(v.Ops.Rooms.DeletePost(v.ctx, v.by, v.path("room"), v.path("post")))
}

func offerFork(v *visit) error {
	plan, err := v.Ops.PlanFork(v.ctx, v.by, v.path("room"), v.path("post"))
	if err != nil {
		return err
	}
	return v.tell(http.StatusOK, outcome{Dialog: v.html(forkDialog(v.formTarget(), plan))})
}

func fork(v *visit) error {
	r, err := v.Ops.Fork(v.ctx, v.by, ops.ForkRequest{
		Room: v.path("room"), Post: v.path("post"), Name: v.value("name"), WithoutFiles: v.value("bare") == "true",
	})
	return v.then(room.Path(r.ID, ""), err)
}
