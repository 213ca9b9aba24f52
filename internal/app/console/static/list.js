// A choice in the list's filters applies at once.
const filters = document.getElementById('filters');
filters.addEventListener('change', ({target}) => target.matches('select') && filters.requestSubmit());
