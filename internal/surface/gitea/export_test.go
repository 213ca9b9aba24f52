package gitea

// SetPageSize lets a test fill several pages with little work for the server.
func (a *App) SetPageSize(size int) { a.pageSize = size }
