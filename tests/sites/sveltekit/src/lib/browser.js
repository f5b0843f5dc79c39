export async function api(path, options) {
  if (!document.cookie.includes("visiteur=")) {
    const id = Array.from({ length: 16 }, () => Math.floor(Math.random() * 16).toString(16)).join("");
    document.cookie = `visiteur=${id}; path=/`;
  }
  return (await fetch(`/api/${path}`, options)).json();
}

export function whenVisible(node, callback) {
  const observer = new IntersectionObserver(([entry]) => entry.isIntersecting && callback());
  observer.observe(node);
  return { destroy: () => observer.disconnect() };
}
