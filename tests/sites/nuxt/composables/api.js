let guest;

export function useApi() {
  const baseURL = useRuntimeConfig().public.apiBase;
  return async (path, options) => {
    guest ??= $fetch("/auth/guest", { baseURL, method: "POST", body: { client: "web" } });
    return $fetch(path, { baseURL, headers: { authorization: `Bearer ${(await guest).accessToken}` }, ...options });
  };
}
