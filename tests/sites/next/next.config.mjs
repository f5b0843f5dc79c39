export default {
  distDir: `.next-${process.env.RELEASE}`,
  eslint: { ignoreDuringBuilds: true },
  experimental: { cpus: 1 },
};
