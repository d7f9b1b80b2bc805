--- What the commands do.
local M = {}

---@class warplens.Gpu
---@field id string
---@field name string
---@field arch string

--- Runs one of the server's commands on the current buffer. Gives nothing, and the reason, if that fails.
---@param command string
---@return table?, string?
local function ask(command)
  local client = vim.lsp.get_clients({ name = 'warplens', bufnr = 0 })[1]
  if not client then
    return nil, 'no server is attached to this buffer; see :checkhealth warplens'
  end
  local params = { command = 'warplens.' .. command, arguments = { { uri = vim.uri_from_bufnr(0) } } }
  local answer, failure = client:request_sync('workspace/executeCommand', params, 30000, 0)
  if not answer or answer.err then
    return nil, answer and answer.err.message or failure
  end
  return answer.result
end

---@param reason string?
local function complain(reason)
  vim.notify('warplens: ' .. (reason or 'the server did not answer'), vim.log.levels.ERROR)
end

--- For the servers that are running, and for those that start later.
---@param gpu string
local function set_gpu(gpu)
  local settings = { warplens = { gpu = gpu } }
  vim.lsp.config('warplens', { settings = settings })
  for _, client in ipairs(vim.lsp.get_clients({ name = 'warplens' })) do
    client.settings = vim.tbl_deep_extend('force', client.settings, settings)
    client:notify('workspace/didChangeConfiguration', { settings = client.settings })
  end
end

--- Shows a list if no GPU is named. The choice lasts until Neovim exits.
---@param name string?
function M.choose_gpu(name)
  if name then
    return set_gpu(name)
  end
  local list, failure = ask('listGpus')
  if not list then
    return complain(failure)
  end
  ---@param gpu warplens.Gpu
  local function describe(gpu)
    return ('%s (%s)%s'):format(gpu.name, gpu.arch, gpu.id == list.current and ', in use' or '')
  end
  vim.ui.select(list.gpus, { prompt = 'Count costs for', format_item = describe }, function(gpu)
    if gpu then
      set_gpu(gpu.id)
    end
  end)
end

---@param typed string
---@return string[]
function M.complete_gpu(typed)
  local ids = {}
  for _, gpu in ipairs((ask('listGpus') or { gpus = {} }).gpus) do
    if vim.startswith(gpu.id, typed) then
      table.insert(ids, gpu.id)
    end
  end
  return ids
end

function M.open_report()
  local report, failure = ask('htmlReport')
  if not report then
    return complain(failure)
  end
  local path = vim.fn.tempname() .. '.html'
  vim.fn.writefile(vim.split(report.html, '\n'), path)
  local _, refusal = vim.ui.open(path)
  if refusal then
    vim.notify('warplens: found no browser; the report is in ' .. path, vim.log.levels.WARN)
  end
end

return M
