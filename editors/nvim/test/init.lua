-- A user's configuration, with clangd beside warplens.
vim.opt.runtimepath:append(vim.fs.dirname(vim.fs.dirname(debug.getinfo(1, 'S').source:sub(2))))
vim.lsp.config('clangd', { cmd = { 'clangd' }, filetypes = { 'cpp', 'cuda' }, root_markers = { '.git' } })
vim.lsp.enable({ 'warplens', 'clangd' })
