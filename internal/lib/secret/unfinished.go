package secret

// Opening is how many of a secret's first bytes decide whether text is held back. If all of them did, whoever can
// choose a text and see how much of it is held could learn a secret one byte at a time.
const Opening = 4

// Unfinished returns how many bytes at the end of text are to be held back, since a secret may begin with them. Past
// its Opening, only the secret's length and the places of its white space count.
func Unfinished[T string | []byte](text, secret T) int {
	for n := min(len(secret)-1, len(text)); n > 0; n-- {
		if looksAlike(text[len(text)-n:], secret) {
			return n
		}
	}
	return 0
}

func looksAlike[T string | []byte](beginning, secret T) bool {
	for i := range len(beginning) {
		if i < Opening && beginning[i] != secret[i] || isSpace(beginning[i]) != isSpace(secret[i]) {
			return false
		}
	}
	return true
}

func isSpace(c byte) bool { return c <= ' ' }

// Unfinished is the most that any of the masker's secrets holds back of text.
func (m *Masker) Unfinished(text string) (longest int) {
	for _, secret := range m.known.Load().secrets {
		longest = max(longest, Unfinished(text, secret))
	}
	return longest
}

// MaskStart masks the start of a longer text. It gives the last bytes apart, whatever they are, since the rest of a
// secret is not there to be found.
func (m *Masker) MaskStart(start string) (safe, held string) {
	masked := m.Mask(start)
	cut := max(len(masked)-m.longest(), 0)
	return masked[:cut], masked[cut:]
}

// longest is the length of the longest secret.
func (m *Masker) longest() int {
	if secrets := m.known.Load().secrets; len(secrets) > 0 {
		return len(secrets[0])
	}
	return 0
}
