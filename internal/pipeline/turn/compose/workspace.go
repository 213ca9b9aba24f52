package compose

import "context"

func troubles(_ context.Context, t Turn, d *Draft) error {
	for _, trouble := range t.Troubles {
		d.text.Trouble(trouble)
	}
	return nil
}

// services is in every turn, since a runtime that compacts its context may drop an earlier note.
func services(_ context.Context, t Turn, d *Draft) error {
	logs := map[string]string{}
	for _, service := range t.Services {
		logs[service.Name] = t.Workspace.Worker().Services.LogPath(service.Name)
	}
	d.text.Services(logs)
	return nil
}
