--- `:checkhealth warplens`
local M = {}

---@param program string
local function check_program(program)
  if vim.fn.executable(program) == 0 then
    return vim.health.error(('`%s` was not found'):format(program), {
      'Run `cargo install --locked --path server/warplens` in the source folder.',
      "Or name the program: vim.lsp.config('warplens', { cmd = { '/full/path/to/warplens', 'lsp' } })",
    })
  end
  local ran = vim.system({ program, '--version' }, { text = true }):wait(30000)
  if ran.code == 0 then
    vim.health.ok(('%s, at %s'):format(vim.trim(ran.stdout), vim.fn.exepath(program)))
  else
    vim.health.error(('`%s --version` failed: %s'):format(program, vim.trim(ran.stderr or '')))
  end
end

---@param compiler string?
local function check_compiler(compiler)
  if not compiler or compiler == '' then
    vim.health.info('No compiler is set, so register counts are estimates.')
  elseif vim.fn.executable(compiler) == 1 then
    vim.health.ok('Register counts come from ' .. vim.fn.exepath(compiler))
  else
    vim.health.warn(('The compiler `%s` was not found, so register counts are estimates.'):format(compiler))
  end
end

function M.check()
  vim.health.start('warplens')
  if vim.fn.has('nvim-0.11.2') == 0 then
    return vim.health.error('Neovim 0.11.2 or later is needed')
  end
  local config = vim.lsp.config.warplens
  if type(config.cmd) == 'table' then
    check_program(config.cmd[1])
  end
  if vim.lsp.is_enabled('warplens') then
    vim.health.ok('The server is enabled')
  else
    vim.health.warn('The server is not enabled', "Add vim.lsp.enable('warplens') to init.lua.")
  end
  check_compiler(vim.tbl_get(config, 'settings', 'warplens', 'compiler'))
  for _, client in ipairs(vim.lsp.get_clients({ name = 'warplens' })) do
    vim.health.info('Running for ' .. (client.root_dir or 'files outside any project'))
  end
end

return M
