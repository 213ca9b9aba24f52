package giteatest

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"parley/test/forgetest"
)

const formType = "application/x-www-form-urlencoded"

// Submit sends a form to an address below the repository's, as a browser does.
func (h *Host) Submit(by forgetest.User, path string, form url.Values) {
	h.t.Helper()
	h.post(h.signIn(by), h.URL()+path, formType, strings.NewReader(form.Encode()))
}

// Upload drops a file on the editor, and returns the id that a form then gives under "files".
func (h *Host) Upload(by forgetest.User, name, content string) (uuid string) {
	h.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", name)
	must(h.t, err)
	_, err = io.WriteString(file, content)
	must(h.t, err)
	must(h.t, form.Close())
	answer := h.post(h.signIn(by), h.URL()+"/issues/attachments", form.FormDataContentType(), &body)
	return gjson.GetBytes(answer, "uuid").Str
}

func (h *Host) signIn(as forgetest.User) *http.Client {
	h.t.Helper()
	h.account(as)
	jar, err := cookiejar.New(nil)
	must(h.t, err)
	browser := *h.Client
	browser.Jar = jar
	form := url.Values{"user_name": {string(as)}, "password": {password}}
	h.post(&browser, h.Server.URL+"/user/login", formType, strings.NewReader(form.Encode()))
	return &browser
}

func (h *Host) post(browser *http.Client, address, contentType string, body io.Reader) []byte {
	h.t.Helper()
	request, err := http.NewRequestWithContext(h.t.Context(), http.MethodPost, address, body)
	must(h.t, err)
	request.Header.Set("Content-Type", contentType)
	for _, cookie := range browser.Jar.Cookies(request.URL) {
		if cookie.Name == "_csrf" {
			request.Header.Set("X-Csrf-Token", cookie.Value)
		}
	}
	response, err := browser.Do(request)
	must(h.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(h.t, err)
	if response.StatusCode != http.StatusOK {
		h.t.Fatalf("POST %s: %s: %.300s", address, response.Status, page)
	}
	return page
}
